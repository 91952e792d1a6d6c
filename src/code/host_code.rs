//! Empties the host functions of a source, which a host compiler with no HIP runtime could not compile.

use super::tokens::code_only;

/// Whether a stretch of code launches a kernel or calls the runtime.
fn uses_runtime(code: &str) -> bool {
    let is_runtime_name = |word: &str| {
        let rest = word.strip_prefix("hip").filter(|rest| rest.starts_with(char::is_uppercase));
        rest.is_some_and(|rest| {
            !["ThreadIdx_", "BlockIdx_", "BlockDim_", "GridDim_"].iter().any(|own| rest.starts_with(own))
        })
    };
    code.contains("<<<") || code.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_runtime_name)
}

/// Gives every function that uses the runtime, and is not device code, an empty body. Lines keep their numbers.
pub(super) fn without_host_code(text: &str) -> String {
    let code = code_only(text);
    let (mut result, mut copied, mut head_start, mut body) = (String::new(), 0, 0, None);
    for (at, mark) in code.match_indices(['{', '}', ';']) {
        match (mark, &mut body) {
            ("{", Some((_, depth))) => *depth += 1,
            ("}", Some((start, 0))) => {
                let is_device_code =
                    ["__global__", "__device__"].iter().any(|word| code[head_start..*start].contains(word));
                if !is_device_code && uses_runtime(&code[*start..at]) {
                    result += &text[copied..*start];
                    result += &format!("{{ __builtin_trap();{}", "\n".repeat(text[*start..at].matches('\n').count()));
                    copied = at;
                }
                (body, head_start) = (None, at);
            }
            ("}", Some((_, depth))) => *depth -= 1,
            (_, Some(_)) => {}
            ("{", None) if code[head_start..at].trim_end().trim_end_matches("const").trim_end().ends_with(')') => {
                body = Some((at, 0))
            }
            _ => head_start = at,
        }
    }
    result + &text[copied..]
}

#[test]
fn only_host_functions_that_use_the_runtime_are_emptied() {
    let kept = "#define CHECK(x) { hipFree(x); }\nnamespace n { __global__ void k() { int i = hipThreadIdx_x; } }\nint f() { return '}'; /* hipFree */ }\n";
    let emptied = without_host_code(&format!(
        "{kept}int main() {{\n  if (1) {{ puts(\"}}\\\"\"); }}\n  k<<<1, 1>>>();\n}} int after;"
    ));
    assert_eq!(emptied, format!("{kept}int main() {{ __builtin_trap();\n\n\n}} int after;"));
}
