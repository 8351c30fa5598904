//! `docs/configuration.md` against the settings of `aaa serve`.

use std::any::TypeId;
use std::collections::BTreeMap;

use aaa_gateway::domain::Secret;

use super::*;

struct Row<'a> {
    is_secret: bool,
    default: &'a str,
}

fn rows(page: &str) -> BTreeMap<&str, Row<'_>> {
    let mut rows = BTreeMap::new();
    for line in page.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<&str> = line.split('|').map(str::trim).collect();
        let &[_, names, defaults, _, _] = &cells[..] else { continue };
        let (names, each): (Vec<_>, Vec<_>) =
            (names.split(", ").collect(), defaults.split(", ").collect());
        for (index, name) in names.iter().enumerate() {
            let default = if each.len() == names.len() { each[index] } else { defaults };
            let row = Row { is_secret: name.ends_with('†'), default };
            rows.insert(name.trim_matches(['`', ' ', '†']), row);
        }
    }
    rows
}

#[test]
fn the_settings_are_listed_with_their_defaults_flags_and_secrecy_and_no_others() {
    let (aaa, page) = (aaa(), read("docs/configuration.md"));
    let mut rows = rows(&page);
    for setting in aaa.find_subcommand("serve").unwrap().get_arguments() {
        let flag = setting.get_long().unwrap();
        if ["help", "json", "url"].contains(&flag) {
            continue;
        }
        let name = setting.get_env().map(|name| name.to_str().unwrap());
        let usual_flag = name.map(|name| {
            let name = name.trim_start_matches("AAA_").trim_start_matches("ARIFOS_");
            name.to_lowercase().replace('_', "-")
        });
        if usual_flag.as_deref() != Some(flag) {
            assert!(page.contains(&format!("`--{flag}`")), "--{flag} is not named");
        }
        let Some(name) = name else { continue };
        let row = rows.remove(name).unwrap_or_else(|| panic!("{name} is not listed"));
        let is_secret = setting.get_value_parser().type_id() == TypeId::of::<Secret>();
        assert_eq!(row.is_secret, is_secret, "the † of {name}");
        // A default in words is one that the gateway works out as it starts.
        let listed = row.default.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let default = setting.get_default_values().first().map(|value| value.to_str().unwrap());
        assert_eq!(listed, default, "the default of {name}");
    }
    assert_eq!(rows.into_keys().collect::<Vec<_>>(), ["OTEL_EXPORTER_OTLP_ENDPOINT"]);
}
