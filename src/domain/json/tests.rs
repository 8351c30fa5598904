use proptest::prelude::*;
use serde_json::Value;

use super::*;
use crate::testing::seeded;

fn json(text: &str) -> Json {
    parse(text.as_bytes()).unwrap()
}

fn refusal(text: &str) -> String {
    parse::<Json>(text.as_bytes()).unwrap_err().to_string()
}

#[test]
fn key_order_and_digits_survive_while_spelling_is_made_plain() {
    let sent =
        "\u{feff}{ \"z\": 1.50,\r\n \"a\": [123456789012345678901234567890, \"\\u0072m\\u0000\"] }";
    assert_eq!(json(sent).text(), r#"{"z":1.50,"a":[123456789012345678901234567890,"rm\u0000"]}"#);
}

#[test]
fn canonical_numbers_follow_ecmascript_but_integers_keep_their_digits() {
    for (sent, canonical) in [
        ("1.0", "1"),
        ("-0", "0"),
        ("-0.0", "0"),
        ("4.50", "4.5"),
        ("2e-3", "0.002"),
        ("1E30", "1e+30"),
        ("0.0000001", "1e-7"),
        ("9007199254740993", "9007199254740993"),
        ("-100000000000000000000001", "-100000000000000000000001"),
    ] {
        assert_eq!(super::canonical(&json(sent)).unwrap(), canonical);
    }
}

#[test]
fn canonical_keys_sort_by_utf16_code_unit() {
    let canonical = super::canonical(&json(r#"{"\uffff":1,"😀":2,"b":3,"B":4}"#)).unwrap();
    assert_eq!(canonical, "{\"B\":4,\"b\":3,\"😀\":2,\"\u{ffff}\":1}");
}

#[test]
fn ambiguous_documents_are_refused_with_the_cause() {
    assert!(refusal(r#"[{"a":1,"b":2,"\u0061":3}]"#).contains(r#"duplicate key "a""#));
    assert!(refusal(r#""\ud800""#).contains("escape"));
    assert!(refusal("1e999").contains("out of range"));
    assert!(refusal("179769313486231581e291").contains("out of range"));
    assert!(refusal(r#"{"\u0024serde_json::private::RawValue":1}"#).contains("reserved"));
    assert!(refusal(r#"[{"b":1,"$serde_json::private::RawValue":1}]"#).contains("reserved"));
    assert!(refusal("{} {}").contains("trailing"));
}

#[test]
fn nesting_is_allowed_up_to_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(json(&nested(MAX_DEPTH)).text(), nested(MAX_DEPTH));
    assert!(refusal(&nested(MAX_DEPTH + 1)).contains("deeper than 64"));
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i32>().prop_map(|n| Value::from(f64::from(n) + 0.25)),
        any::<String>().prop_map(Value::from),
        "[\\x00-\\x1f\"\\\\]{0,4}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::btree_map(any::<String>(), inner, 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn both_forms_keep_the_value_and_are_stable(value in any_value()) {
        let read = json(&format!("{value:#}"));
        let canonical = super::canonical(&read).unwrap();
        prop_assert_eq!(read.text(), value.to_string());
        prop_assert_eq!(serde_json::from_str::<Value>(&canonical).unwrap(), value);
        prop_assert_eq!(super::canonical(&json(&canonical)).unwrap(), canonical);
    }
}
