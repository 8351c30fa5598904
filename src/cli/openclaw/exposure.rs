//! What OpenClaw's config lets another agent do by sending a message.

use serde_json::Value;

use super::config::{OpenClawConfig, agent_id};

/// Tools that reach no file, shell, account or money. Any other, a plugin's included, might.
const NARROW: [&str; 6] =
    ["session_status", "web_search", "aaa_ask", "aaa_agents", "aaa_dm", "aaa_task"];

pub fn peer_owners(config: &OpenClawConfig) -> Vec<String> {
    let peers = &config.value["channels"]["a2a"]["peers"];
    // An entry without a channel matches a sender of that name on any channel.
    let is_peer = |owner: &&str| match owner.trim().split_once(':') {
        Some((channel, _)) => ["aaa", "a2a"].contains(&channel.to_lowercase().as_str()),
        None => peers.get(owner.trim()).is_some(),
    };
    strings(&config.value["commands"]["ownerAllowFrom"])
        .filter(is_peer)
        .map(|owner| format!("commands.ownerAllowFrom names {owner}, which is another agent"))
        .collect()
}

pub fn broad_tools(config: &OpenClawConfig) -> anyhow::Result<Vec<String>> {
    let mut found = Vec::new();
    let channel = &config.value["channels"]["aaa"];
    let has_default = ["token", "tokenFile"].iter().any(|key| channel.get(key).is_some());
    let named = channel["accounts"].as_object().into_iter().flatten();
    let accounts = named.map(|(id, own)| (id.as_str(), own));
    for (id, own) in accounts.chain(has_default.then_some(("default", channel))) {
        let setting = |key| own.get(key).unwrap_or(&channel[key]);
        let tools = broad(setting("dmTools")).collect::<Vec<_>>().join(", ");
        if !tools.is_empty() && setting("dmPolicy") != "disabled" {
            found.push(format!("a DM to {id} can use {tools}: shorten its dmTools"));
        }
    }

    let built_in = &config.value["channels"]["a2a"];
    if built_in["peers"].is_object() && built_in["enabled"] != false {
        let bindings = config.value["bindings"].as_array().into_iter().flatten();
        let bound: Vec<_> = (bindings.filter(|binding| binding["match"]["channel"] == "a2a"))
            .filter_map(|binding| binding["agentId"].as_str().map(agent_id))
            .collect();
        for (agent, (id, entry)) in config.agents()?.iter().zip(config.entries()?) {
            let is_reached = bound.contains(&id) || (bound.is_empty() && agent.is_default);
            if is_reached && !is_narrow(&entry["tools"], &config.value["tools"]) {
                found.push(format!(
                    "peers of the built-in A2A channel reach {id}, which has broad tools: bind \
                     them to an agent whose tools.profile is minimal"
                ));
            }
        }
    }
    Ok(found)
}

fn is_narrow(own: &Value, shared: &Value) -> bool {
    let setting = |key| own.get(key).unwrap_or(&shared[key]);
    let narrows = |tools: &Value| {
        strings(&tools["deny"]).any(|tool| tool == "*")
            || (strings(&tools["allow"]).next().is_some()
                && broad(&tools["allow"]).next().is_none())
    };
    narrows(own)
        || narrows(shared)
        || (setting("profile") == "minimal" && broad(setting("alsoAllow")).next().is_none())
}

fn broad(tools: &Value) -> impl Iterator<Item = &str> {
    strings(tools).filter(|tool| !NARROW.contains(tool))
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> OpenClawConfig {
        OpenClawConfig { dir: "/".into(), value: json5::from_str(text).unwrap() }
    }

    #[test]
    fn an_owner_is_flagged_only_if_it_is_an_agent() {
        let found = peer_owners(&config(
            "{channels: {a2a: {peers: {eve: {}}}},
              commands: {ownerAllowFrom: ['telegram:1', 7, 'ann', 'AAA:bob', 'a2a:cy', 'eve']}}",
        ));
        assert_eq!(found.len(), 3);
        assert!(["AAA:bob", "a2a:cy", "eve"].iter().zip(found).all(|(who, it)| it.contains(who)));
    }

    #[test]
    fn an_account_inherits_its_tools_and_its_policy() {
        let found = broad_tools(&config(
            "{channels: {aaa: {dmTools: ['web_search', 'group:fs'], accounts:
              {heir: {}, modest: {dmTools: ['web_search']}, deaf: {dmPolicy: 'disabled'}}}}}",
        ));
        assert_eq!(found.unwrap(), ["a DM to heir can use group:fs: shorten its dmTools"]);
    }

    #[test]
    fn the_built_in_channel_needs_a_narrow_agent() {
        let flags = |tools: &str, bindings: &str| {
            let text = format!(
                "{{channels: {{a2a: {{peers: {{eve: {{}}}}}}}}, bindings: [{bindings}],
                   agents: {{entries: {{main: {{}}, guest: {{tools: {tools}}}}}}}}}"
            );
            !broad_tools(&config(&text)).unwrap().is_empty()
        };
        let to_guest = "{agentId: 'guest', match: {channel: 'a2a'}}";
        assert!(flags("{profile: 'minimal'}", ""));
        assert!(!flags("{profile: 'minimal'}", to_guest));
        assert!(!flags("{allow: ['web_search']}", to_guest));
        assert!(flags("{profile: 'minimal', alsoAllow: ['exec']}", to_guest));
        assert!(flags("{allow: []}", to_guest));
    }
}
