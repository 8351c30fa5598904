//! The agent card: `agent-card/card.json`, completed with this gateway's addresses and signed.

use std::time::{Duration, SystemTime};

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, VARY};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use headers::{CacheControl, ETag, HeaderMapExt, IfModifiedSince, IfNoneMatch, LastModified};
use serde_json::{Value, json};
use url::Url;

use super::{App, Dialect};
use crate::api::extract::{Path, admit};
use crate::api::reply;
use crate::audit::SigningKey;
use crate::domain::{Digest, Name, Principal, json};
use crate::outbound::join;
use crate::service::{self, Error, Limits};

const SOURCE: &str = include_str!("../../../agent-card/card.json");
const MAX_AGE: Duration = Duration::from_secs(300);

pub struct Cards {
    v1: Edition,
    v03: Edition,
    built: SystemTime,
}

struct Edition {
    public: String,
    etag: ETag,
    extended: String,
}

impl Cards {
    pub fn new(base: &Url, key: &SigningKey, limits: Limits) -> anyhow::Result<Self> {
        let public = completed(base, None)?;
        // What only callers are told: the limits that they will meet.
        let mut extended = public.clone();
        extended["capabilities"]["extensions"][0]["params"] = json!({
            "requestsPerSecond": limits.rate.map_or(0, u32::from),
            "maxOpenHolds": limits.open_tasks,
            "holdExpirySeconds": limits.hold_expiry.as_secs(),
        });
        let edition = |public: Value, extended: Value| {
            let public = signed(public, key, base)?;
            let etag = format!("\"{}\"", Digest::of(&public)).parse()?;
            anyhow::Ok(Edition { public, etag, extended: signed(extended, key, base)? })
        };
        Ok(Self {
            v03: edition(as_v03(&public), as_v03(&extended))?,
            v1: edition(public, extended)?,
            built: SystemTime::now(),
        })
    }

    pub(super) fn extended(&self, dialect: Dialect) -> &String {
        &self.edition(dialect).extended
    }

    fn edition(&self, dialect: Dialect) -> &Edition {
        if dialect == Dialect::V1 { &self.v1 } else { &self.v03 }
    }

    fn serve(&self, dialect: Dialect, request: &HeaderMap) -> Response {
        let Edition { public, etag, .. } = self.edition(dialect);
        let changed =
            match (request.typed_get::<IfNoneMatch>(), request.typed_get::<IfModifiedSince>()) {
                (Some(known), _) => known.precondition_passes(etag),
                (None, since) => since.is_none_or(|since| since.is_modified(self.built)),
            };
        let body = if changed {
            reply::json(public)
        } else {
            StatusCode::NOT_MODIFIED.into_response()
        };
        let mut response = ([(VARY, "A2A-Version")], body).into_response();
        response.headers_mut().typed_insert(etag.clone());
        response.headers_mut().typed_insert(LastModified::from(self.built));
        response
            .headers_mut()
            .typed_insert(CacheControl::new().with_public().with_max_age(MAX_AGE));
        response
    }
}

pub(super) fn routes() -> Router<App> {
    // The card is how a client learns which versions there are, so none is refused here.
    let current = async |State(app): State<App>, uri: Uri, headers: HeaderMap| {
        app.cards.serve(
            Dialect::requested(&headers, &uri).ok().flatten().unwrap_or(Dialect::V1),
            &headers,
        )
    };
    let older =
        async |State(app): State<App>, headers: HeaderMap| app.cards.serve(Dialect::V03, &headers);
    Router::new()
        .route("/.well-known/agent-card.json", get(current))
        .route("/.well-known/agent.json", get(older))
        .route("/agents/{name}/.well-known/agent-card.json", get(agent_card))
        .route("/agents/{name}/.well-known/agent.json", get(agent_card))
}

/// Stock clients fetch a card with no token, so a listed agent's needs none.
async fn agent_card(
    State(app): State<App>,
    Path(name): Path<Name>,
    uri: Uri,
    headers: HeaderMap,
) -> service::Result<impl IntoResponse> {
    let older = uri.path().ends_with("agent.json").then_some(Dialect::V03);
    let dialect = older.or(Dialect::requested(&headers, &uri).ok().flatten());
    let caller = admit(&app, &headers).await.ok();
    let card = of_agent(&app, caller.as_ref(), &name, dialect.unwrap_or(Dialect::V1)).await?;
    Ok(([(CACHE_CONTROL, "private, no-cache")], reply::json(card)))
}

/// The card of an agent behind the gateway.
pub(super) async fn of_agent(
    app: &App,
    caller: Option<&Principal>,
    name: &Name,
    dialect: Dialect,
) -> service::Result<String> {
    let own_words = app.service.directory_entry(caller, name).await?.persona.description;
    let base = app.service.public_url();
    let mut card = completed(base, Some(name)).map_err(Error::internal)?;
    let how = format!("Send {name} a message. Its reply completes the task, as an artifact.");
    card["name"] = name.as_str().into();
    card["description"] = if own_words.is_empty() { &how } else { &own_words }.as_str().into();
    card["skills"] =
        json!([{"id": "message", "name": "Message", "description": how, "tags": ["message"]}]);
    let card = if dialect == Dialect::V1 { card } else { as_v03(&card) };
    signed(card, app.service.signing_key(), base).map_err(Error::internal)
}

fn completed(base: &Url, agent: Option<&Name>) -> anyhow::Result<Value> {
    let interface = |url: &str, binding, version| {
        let mut interface =
            json!({"url": url, "protocolBinding": binding, "protocolVersion": version});
        if let Some(agent) = agent.filter(|_| binding != "JSONRPC") {
            interface["tenant"] = agent.as_str().into();
        }
        interface
    };
    let host =
        base.host_str().zip(base.port_or_known_default()).context("the public URL has no host")?;
    let rpc = join(base, agent.iter().flat_map(|name| ["agents", name.as_str()]).chain(["a2a"]));
    let mut card: Value = serde_json::from_str(SOURCE)?;
    card["version"] = env!("CARGO_PKG_VERSION").into();
    card["supportedInterfaces"] = json!([
        interface(rpc.as_str(), "JSONRPC", "1.0"),
        interface(join(base, ["a2a", "rest"]).as_str(), "HTTP+JSON", "1.0"),
        interface(&format!("{}:{}", host.0, host.1), "GRPC", "1.0"),
        interface(rpc.as_str(), "JSONRPC", "0.3"),
    ]);
    Ok(card)
}

/// The same facts under the names of 0.3.
fn as_v03(card: &Value) -> Value {
    let (capabilities, schemes) = (&card["capabilities"], &card["securitySchemes"]);
    let api_key = &schemes["apiKey"]["apiKeySecurityScheme"];
    let mut older = json!({
        "protocolVersion": "0.3.0",
        "url": card["supportedInterfaces"][0]["url"],
        "preferredTransport": "JSONRPC",
        "capabilities": {
            "streaming": capabilities["streaming"],
            "pushNotifications": capabilities["pushNotifications"],
            "extensions": capabilities["extensions"],
        },
        "supportsAuthenticatedExtendedCard": capabilities["extendedAgentCard"],
        "securitySchemes": {
            "bearer": {"type": "http", "scheme": schemes["bearer"]["httpAuthSecurityScheme"]["scheme"]},
            "apiKey": {"type": "apiKey", "in": api_key["location"], "name": api_key["name"]},
        },
        "security": [{"bearer": ["agent"]}, {"apiKey": ["agent"]}],
    });
    for same in
        ["name", "description", "version", "defaultInputModes", "defaultOutputModes", "skills"]
    {
        older[same] = card[same].clone();
    }
    older
}

/// The SDKs drop empty and default values before they verify, and the spec drops fewer. The
/// card holds none, so that every reading signs the same bytes.
fn signed(mut card: Value, key: &SigningKey, base: &Url) -> serde_json::Result<String> {
    let header = json!({"typ": "JOSE", "jku": join(base, [".well-known", "jwks.json"])});
    let (protected, signature) = key.sign_detached(header, &json::canonical(&card)?);
    card["signatures"] = json!([{"protected": protected, "signature": signature}]);
    json::text_of(&card)
}
