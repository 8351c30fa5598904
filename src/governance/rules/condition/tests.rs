use std::thread;

use proptest::prelude::*;
use proptest::sample::select;

use super::value::Kind;
use super::{Budget, Condition, Fault, PatternMemory, Value};
use crate::domain::{Json, json};
use crate::testing::seeded;

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let builder = thread::Builder::new().stack_size(Condition::COMPILE_STACK_BYTES);
    thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

/// Evaluates with a budget of 10,000 steps.
fn holds(source: &str, args: &str) -> Result<bool, Fault> {
    let compile = || Condition::compile(source, "", &mut PatternMemory::default());
    let condition = on_large_stack(compile).unwrap();
    let args = Value::from_json(json::parse::<Json>(args.as_bytes()).unwrap().tokens());
    condition.holds(|_| &args, &mut Budget::new(10_000))
}

#[test]
fn numbers_compare_by_value_however_they_are_written() {
    for (source, args) in [
        ("args == 1000 && args == 1000.0 && args in [1000]", "1e3"),
        ("args > 1000 && args < 1001", "1000.5"),
        ("type(args) == int && string(args) == '2'", "2.0"),
        ("args[0] * args[1] == 1900", "[9.5, 200]"),
        ("args != 9007199254740992 && args > 9007199254740992.0", "9007199254740993"),
        ("args < 9223372036854775808.0", "9223372036854775807"),
        ("args.small == 1", r#"{"small":1,"unread":1e30}"#),
    ] {
        assert_eq!(holds(source, args), Ok(true), "{source} on {args}");
    }
}

#[test]
fn a_number_that_cannot_be_read_exactly_is_a_fault() {
    for number in ["9223372036854775808", "-9223372036854775809", "9007199254740993.0", "1e30"] {
        for source in
            ["args[0] > 1", "args[0] != null", "1 in args", "args == [1]", "int(args[0]) > 1"]
        {
            let answer = holds(source, &format!("[{number}]"));
            assert!(matches!(answer, Err(Fault::Unreadable(_))), "{source} on {number}");
        }
    }
}

#[test]
fn what_has_no_answer_is_a_fault() {
    const MIN: &str = "-9223372036854775808";
    for (source, args, fault) in [
        ("args", "1", Fault::Expected("bool", Kind::Int)),
        ("args == true", r#""true""#, Fault::Incomparable(Kind::String, Kind::Bool)),
        ("args != 'a'", r#"["a"]"#, Fault::Incomparable(Kind::List, Kind::String)),
        ("!(args in ['1'])", "1", Fault::Incomparable(Kind::Int, Kind::String)),
        ("!has(args.a)", "null", Fault::Expected("map", Kind::Null)),
        ("args[-1] == 1", "[1]", Fault::NoSuchElement),
        ("args[args.key] == 1", r#"{"key":"secret"}"#, Fault::NoSuchElement),
        ("args - 1 < 0", MIN, Fault::Arithmetic),
        ("-args < 0", MIN, Fault::Arithmetic),
        ("args / -1 < 0", MIN, Fault::Arithmetic),
        ("1 % args == 0", "0", Fault::Arithmetic),
        ("1.5 / args > 0", "0", Fault::Arithmetic),
        ("int(args * 1e30) > 0", "1", Fault::Conversion(Kind::Int)),
        ("double(args) > 1000", r#""NaN""#, Fault::Conversion(Kind::Double)),
    ] {
        assert_eq!(holds(source, args), Err(fault), "{source} on {args}");
    }
}

#[test]
fn a_fault_is_dropped_only_where_it_could_not_change_the_answer() {
    assert_eq!(holds("args.a && false", "{}"), Ok(false));
    assert_eq!(holds("args.a || true", "{}"), Ok(true));
    assert_eq!(holds("args.exists(n, n > 1)", r#"["a", 2]"#), Ok(true));
    for source in ["args.a && true", "false || args.a", "!args.a", "[1].all(n, args.a)"] {
        assert_eq!(holds(source, "{}"), Err(Fault::NoSuchField("a".into())), "{source}");
    }
}

#[test]
fn functions_beyond_the_core_of_cel_work() {
    assert_eq!(holds("args.trim().lowerAscii() == 'dÉf'", r#"" DÉF\n""#), Ok(true));
    assert_eq!(holds("type(args) == null_type && args != 'a'", "null"), Ok(true));
}

#[test]
fn string_literals_mean_what_cel_says() {
    for (literal, text) in [
        (r#""it's""#, "it's"),
        (r#"'say "a"'"#, r#"say "a""#),
        (r#""a\"b\'c""#, r#"a"b'c"#),
        (r#"'a\"b\'c'"#, r#"a"b'c"#),
        (r#""\\\n\u00e9\x41""#, "\\\néA"),
        (r#"r"\d\\\.""#, r"\d\\\."),
        (r#"r"['\']""#, r"['\']"),
        (r#"r'["\"]'"#, r#"["\"]"#),
        (r#"r"a\""#, r"a\"),
        (r#""""a"b""""#, r#"a"b"#),
        (r#"r"""a"\b""""#, r#"a"\b"#),
    ] {
        let args = serde_json::json!(text).to_string();
        assert_eq!(holds(&format!("args == {literal}"), &args), Ok(true), "{literal}");
    }
}

#[test]
fn loops_and_bytes_are_paid_for() {
    let args = serde_json::json!({ "list": vec![1; 200], "text": "a".repeat(4000) }).to_string();
    for work in [
        "args.list.exists(m, m < n)",
        "2 in args.list",
        "args.list != args.list",
        "size(args.list + args.list) == 0",
        "args.text.contains('b')",
        "args.text.matches('b')",
        "args.text < args.text",
        "args.text + 'b' == ''",
        "args.text.lowerAscii() == ''",
        "size(args.text) == 0",
        "args.text in args",
    ] {
        assert_eq!(holds(&format!("[1].exists(n, {work})"), &args), Ok(false), "{work}");
        let repeated = format!("args.list.exists(n, {work}) || true");
        assert_eq!(holds(&repeated, &args), Err(Fault::Exhausted), "{work}");
    }
}

const ARGS: &str = r#"{"n":7,"x":2.5,"s":"añb","yes":true,"list":[1,2,3],"map":{"a":1,"añb":2}}"#;

/// Fills each `#` of one of the forms with the next operand.
fn fill(
    forms: &'static [&'static str],
    operand: impl Strategy<Value = String> + 'static,
) -> BoxedStrategy<String> {
    let write = |(form, operands): (&str, Vec<String>)| {
        operands.iter().fold(form.to_owned(), |text, operand| text.replacen('#', operand, 1))
    };
    let operands = prop::collection::vec(operand, 3);
    (select(forms), operands).prop_map(move |choice| format!("({})", write(choice))).boxed()
}

fn one_of(leaves: &'static [&'static str]) -> impl Strategy<Value = String> {
    select(leaves).prop_map(String::from)
}

/// Conditions whose types agree, though they may overflow or miss a key.
fn conditions() -> impl Strategy<Value = String> {
    let ints = || {
        one_of(&[
            "0",
            "2",
            "-3",
            "9223372036854775807",
            "args.n",
            "args.none",
            "size(args.s)",
            "int(args.x)",
        ])
        .prop_recursive(1, 4, 2, |int| {
            fill(&["# + #", "# - #", "# * #", "# / #", "# % #", "-(#)", "args.list[#]"], int)
        })
    };
    let strings = one_of(&["''", "'a'", "'añb'", "args.s", "args.s + 'a'", "string(args.n)"]);
    let leaf = prop_oneof![
        one_of(&["args.yes", "false", "args.none", "has(args.map.a)", "has(args.none)"]),
        fill(&["# == #", "# != #", "# < #", "# <= #", "# > #", "# >= #", "# < args.x"], ints()),
        fill(
            &[
                "# in args.list",
                "[#, #, #] == args.list",
                "args.list.all(n, n > #)",
                "args.list.exists(n, args.list.exists(m, n - m == #))",
                "args.list.exists(n, [#].exists(n, n == 2))",
                "args.list.exists_one(n, n > #)",
                "size(args.list.filter(n, n > #)) == 1",
                "args.map == {'a': 1, 'añb': 2} ? # > 0 : # < 0",
            ],
            ints(),
        ),
        fill(
            &[
                "# == #",
                "# < #",
                "(#).contains(#)",
                "(#).startsWith(#)",
                "(#).endsWith(#)",
                "(#).matches('^a.b')",
                "# in args.map",
                "args.map[#] == 2",
                "args.map.exists(key, key == #)",
            ],
            strings,
        ),
    ];
    leaf.prop_recursive(2, 6, 3, |test| {
        fill(&["# && #", "# || #", "!#", "# ? # : #", "# == #"], test)
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn answers_agree_with_the_interpreter_of_the_cel_crate(source in conditions()) {
        let theirs = on_large_stack(|| {
            let mut context = cel::Context::default();
            // Read as CEL, because serde would make the integers unsigned.
            let literal = cel::Env::stdlib().compile(ARGS).unwrap();
            let args = literal.execute(&context).unwrap();
            context.add_variable_from_value("args", args);
            cel::Env::stdlib().compile(&source).unwrap().execute(&context).ok()
        });
        prop_assert_eq!(holds(&source, ARGS).ok().map(cel::Value::Bool), theirs);
    }
}
