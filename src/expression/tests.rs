use super::*;
use crate::error::Result;

fn value(text: &str) -> Result<String> {
    substitute(text, &[("n".into(), 10.into()), ("z".into(), 0.into()), ("T".into(), "float".into())].into())
}

#[test]
fn arithmetic_is_pythons() {
    for (text, expected) in [
        ("{-7 / 2} {-7 // 2} {-7 % 2} {7 % -2} {ceil_div(n, 4)} {ceil_div(-7, 2)}", "-4 -4 1 -1 3 -3"),
        ("{1 + 2 * 3 - 4 - 1} {min(n, 3, 7)} {max(n, 3)}", "2 3 10"),
        ("{1 < n < 5} {1 < n <= 10} {not n == 3} {!z && (n >= 10 || z)}", "0 1 1 1"),
        ("{z != 0 and n % z == 0} {T == 'float'} {T}4 {{n}}", "0 1 float4 {n}"),
        ("{2 ** 3 ** 2} {-2 ** 2} {2 ** -1} {2 * 3 ** 2} {4 ** 0.5}", "512 -4 0.5 18 2.0"),
        ("{n in [1, 10]} {n not in (10,)} {T in ['half', 'float'] and True} {not n + 1 in []}", "1 0 1 1"),
        ("{n in range(10)} {n in range(0, 11, 5)} {n in range(1, 99, 2)} {n in range(12, 0, -2)}", "0 1 0 1"),
        ("{8 & 8 - 1 == 0} {1 << 2 + 3} {n >> 1 | 8} {n ^ 3 & 6} {-n >> 99}", "1 32 13 8 -1"),
        ("{n / z if z else 7} {1 if z else 2 if n else 3} {(T if n > 3 else 0) == 'float'}", "7 2 1"),
        ("{n > 4 and 256 or 64} {z or 5} {z and n} {n % (z or 4)}", "256 5 0 2"),
        ("{n * 0.25} {7.5 // 2} {-7.5 % 2} {int(-2.5)} {abs(-n)} {0.1 < 1} {1.0 == 1}", "2.5 3.0 0.5 -2 10 1 1"),
    ] {
        assert_eq!(value(text).unwrap(), expected);
    }
}

#[test]
fn pythons_division_does_not_floor() {
    let python = |text| value(&format!("{{{}}}", from_python(text).unwrap())).unwrap();
    assert_eq!(
        ["n / 4", "n // 4", "3 % (n / 4) == 0.5", "n in {1, 10}", "'a/b'"].map(python),
        ["2.5", "2", "1", "1", "a/b"]
    );
}

#[test]
fn mistakes_name_their_cause() {
    let nested = |depth| format!("{{{}1{}}}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(value(&nested(64)).unwrap(), "1");
    for (text, cause) in [
        ("{n / z}", "division by zero"),
        ("{nn}", "did you mean `n`"),
        ("{T + 1}", "is a string"),
        ("{9223372036854775807 + 1}", "64 bits"),
        ("{n ** 99}", "64 bits"),
        ("{n / 0.0}", "division by zero"),
        ("{n in 3}", "a list like"),
        ("{1 < n in [10]}", "cannot be chained"),
        ("{n", "no partner"),
        ("{ceildiv(n, 2)}", "`ceil_div`"),
        (&nested(65), "nested more than 64"),
    ] {
        assert!(value(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn lists_are_read_as_python_would_make_them() {
    for (text, expected) in [
        ("[1, 2, 4] + list(range(32, 64+1, 32))", "[1,2,4,32,64]"),
        ("[2**i for i in range(0, 4)]", "[1,2,4,8]"),
        ("[1] + [i / 2 for i in [1, 2, 3] if i != 2]", "[1,0.5,1.5]"),
        ("range(3, 0, -1)", "[3,2,1]"),
        ("(True, false,)", "[true,false]"),
        ("'a/b', \"float\", 1e3, -1", r#"["a/b","float",1000.0,-1]"#),
    ] {
        assert_eq!(serde_json::to_string(&python_list(text).unwrap()).unwrap(), expected);
    }
}

#[test]
fn code_and_endless_lists_are_refused() {
    for (text, cause) in [
        ("[__import__('os').system('true')]", "unknown function"),
        ("open('x')", "unknown function"),
        ("list(range(10**12))", "100,000 values"),
        ("[9**9**9]", "64 bits"),
        ("[1, 2", "ends where `]` should be"),
        (&"list(".repeat(99), "nested"),
    ] {
        assert!(python_list(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn python_is_translated_letter_for_letter_since_stored_keys_are_made_of_it() {
    assert_eq!(from_python(" a/b//c in { 1,2 } or t=='{/}'").unwrap(), " a* 1.0 /b//c in [ 1,2 ] or t=='{{/}}'");
}

#[test]
fn the_longest_and_the_deepest_expressions_fit_on_a_threads_stack() {
    assert_eq!(value(&format!("{{{}1}}", "1 + ".repeat(4999))).unwrap(), "5000");
    assert!(value(&format!("{{{}1}}", "1 + ".repeat(5000))).unwrap_err().to_string().contains("10000 terms"));
    let through_every_strength = "z or n and n > z | z ^ z & z << z + z * (".repeat(64);
    assert_eq!(value(&format!("{{{through_every_strength}1{}}}", ")".repeat(64))).unwrap(), "1");
}
