//! Finds code that relies on the lanes of a wave running in step, which on the cpu back end they do not.
//!
//! Such code passes values through `volatile` shared memory, with no barrier between a store and the next use.

use super::outline::{Declaration, Kind};
use super::project::Project;
use super::tokens::{Tokens, is_word, words};
use std::collections::HashSet;

const BARRIERS: [&str; 8] = [
    "__syncthreads",
    "__syncthreads_count",
    "__syncthreads_and",
    "__syncthreads_or",
    "__syncwarp",
    "sync",
    "__builtin_amdgcn_s_barrier",
    "__builtin_amdgcn_wave_barrier",
];

/// The file and the offset of the first store that the entries may reach and that no barrier follows.
pub(super) fn first_unordered_store(project: &Project, entries: &[Option<String>]) -> Option<(usize, usize)> {
    let reached = project.reached_from(entries);
    let text_of = |&(file, declaration): &(usize, &Declaration)| project.reading(file, declaration.range.clone());
    let shared = project.macros.spellings_of(["__shared__", "HIP_DYNAMIC_SHARED"]);
    if !reached.iter().any(|located| words(text_of(located)).any(|word| shared.contains(word))) {
        return None;
    }
    let mut qualifiers = project.macros.spellings_of(["volatile"]);
    for located @ (_, declaration) in &reached {
        if declaration.kind == Kind::Other && words(text_of(located)).any(|word| word == "volatile") {
            // It is an alias of such a type, or such a variable.
            qualifiers.extend(&declaration.names);
        }
    }
    let barriers = project.macros.spellings_of(BARRIERS);
    let assigning_macros = project.macros.those_with(|body| has_assignment(&Tokens::new(body), 0..body.len()));
    reached.iter().find_map(|&(file, outermost)| {
        let is_kernel = project.may_be_kernel((file, outermost));
        // A kernel's own parameters point to global memory.
        let range = if is_kernel { outermost.body.clone()? } else { outermost.range.clone() };
        let tokens = Tokens::new(project.reading(file, range.clone()));
        let names = project.macros.spellings_of(qualifiers.iter().copied().chain(volatile_names(&tokens, &qualifiers)));
        let scan = Scan { tokens: &tokens, names: &names, barriers: &barriers, assigning_macros: &assigning_macros };
        scan.first_unordered_store(is_kernel).map(|index| (file, range.start + tokens.all[index].at))
    })
}

/// The pointers, references and arrays that are declared with one of `qualifiers`, or as a cast to one.
fn volatile_names<'a>(tokens: &Tokens<'a>, qualifiers: &HashSet<&str>) -> Vec<&'a str> {
    let at = |index: usize| tokens.text_at(index);
    let mut names = Vec::new();
    for start in (0..tokens.all.len()).filter(|&index| qualifiers.contains(at(index))) {
        let end =
            (start..).find(|&index| ["", "=", ";", ",", ")", "(", "[", ">"].contains(&at(index))).unwrap_or(start);
        let is_indirect =
            at(end) == "[" || at(start) != "volatile" || (start..end).any(|index| ["*", "&"].contains(&at(index)));
        if end > start + 1 && at(end - 1).starts_with(is_word) && is_indirect {
            names.push(at(end - 1));
        }
        let statement_start =
            (0..start).rfind(|&index| [";", "{", "}"].contains(&at(index))).map_or(0, |index| index + 1);
        if at(statement_start) == "auto" {
            names.extend((statement_start..start).find(|&index| at(index + 1) == "=").map(at));
        }
    }
    names
}

fn has_assignment(tokens: &Tokens, indices: std::ops::Range<usize>) -> bool {
    let is_assignment = |index: usize| {
        let is_comparison =
            tokens.text_at(index + 1) == "=" || index > 0 && ["=", "<", ">", "!"].contains(&tokens.text_at(index - 1));
        tokens.text_at(index) == "=" && !is_comparison
    };
    indices.take_while(|&index| index < tokens.all.len()).any(is_assignment)
}

struct Scan<'s, 'a> {
    tokens: &'s Tokens<'a>,
    /// What stands for volatile memory.
    names: &'s HashSet<&'a str>,
    barriers: &'s HashSet<&'a str>,
    assigning_macros: &'s HashSet<&'a str>,
}

impl Scan<'_, '_> {
    fn at(&self, index: usize) -> &str {
        self.tokens.text_at(index)
    }

    /// The index of its first token. A function other than a kernel may be called again at once.
    fn first_unordered_store(&self, is_kernel: bool) -> Option<usize> {
        let mut pending = None;
        let mut start = 0;
        for end in (0..self.tokens.all.len()).filter(|&index| [";", "{", "}"].contains(&self.at(index))) {
            let statement = start..end;
            start = end + 1;
            let uses = Vec::from_iter(statement.clone().filter(|&index| self.is_use(index)));
            if let Some(&first) = uses.first() {
                if pending.is_some() {
                    return pending;
                }
                let is_store = self.assigning_macros.contains(self.at(first)) || self.is_stored_to(first, end);
                let also_reads = uses.len() > 1 || self.assigning_macros.contains(self.at(first));
                if is_store && also_reads && self.is_in_loop_without_barrier(first) {
                    return Some(first);
                }
                pending = is_store.then_some(first);
            }
            if statement.into_iter().any(|index| self.barriers.contains(self.at(index))) {
                pending = None;
            }
        }
        pending.filter(|_| !is_kernel)
    }

    /// Whether the memory is read or written here, and not only declared or passed on.
    fn is_use(&self, index: usize) -> bool {
        let before = |distance: usize| index.checked_sub(distance).map_or("", |index| self.at(index));
        let follows_type =
            |distance| before(distance).starts_with(is_word) && !["else", "return", "do"].contains(&before(distance));
        let is_cast = self.at(index) == "volatile" && ["(", "<"].contains(&before(1)) && !self.is_parameter(index);
        let is_indexed = self.at(index + 1) == "[" && !follows_type(1);
        let is_dereferenced = before(1) == "*" && !follows_type(2);
        self.names.contains(self.at(index))
            && (is_cast || is_indexed || is_dereferenced || self.assigning_macros.contains(self.at(index)))
    }

    /// A parameter's type has its name after it, and a cast's does not.
    fn is_parameter(&self, index: usize) -> bool {
        let end = (index..).find(|&end| ["", ",", ")", ">", "["].contains(&self.at(end))).unwrap_or(index);
        self.at(end - 1) != "*" && self.at(end - 1) != "&"
    }

    fn is_stored_to(&self, index: usize, statement_end: usize) -> bool {
        has_assignment(self.tokens, index..statement_end)
    }

    fn is_in_loop_without_barrier(&self, store: usize) -> bool {
        let body_of = |keyword: usize| {
            let start = match self.at(keyword) {
                "for" | "while" => self.tokens.after_brackets(keyword + 1)?,
                "do" => keyword + 1,
                _ => return None,
            };
            let first_stop = (start..).find(|&index| ["", ";", "{"].contains(&self.at(index)))?;
            Some(start..self.tokens.after_brackets(first_stop).unwrap_or(first_stop))
        };
        let innermost = (0..store).rev().filter_map(body_of).find(|body| body.contains(&store));
        innermost.is_some_and(|mut body| !body.any(|index| self.barriers.contains(self.at(index))))
    }
}

#[test]
fn only_volatile_shared_memory_without_barriers_is_found() {
    let relies_on_lockstep = |before: &str, body: &str| {
        let text = format!("{before}\n__global__ void k(volatile int *flag) {{ __shared__ float s[64]; {body} }}");
        let texts = super::project::Texts::new([&text].into_iter());
        first_unordered_store(&Project::new(&texts, &[]), &[None]).is_some()
    };
    let step = "__device__ void step(volatile float *v, int by) { v[t] += v[t + by]; }";
    for (before, body) in [
        ("", "volatile float *v = s; v[t] += v[t + 2]; v[t] += v[t + 1];"),
        ("", "volatile float *v = s; v[t] = x; y = v[t ^ 1]; __syncwarp();"),
        ("", "volatile float *v = s; for (int by = 32; by; by /= 2) if (t < by) v[t] += v[t + by]; __syncthreads();"),
        ("", "((volatile float *)s)[t] = x; y = ((volatile float *)s)[t + 1];"),
        ("", "auto v = static_cast<volatile float *>(s); v[t] = x; y = v[t + 1];"),
        ("#define STEP(by) v[t] += v[t + by]", "volatile float *v = s; STEP(2); STEP(1);"),
        ("typedef volatile float Shared;", "Shared *v = s; v[t] = x; y = v[t + 1];"),
        ("struct A { static __device__ void f(volatile float *v) { v[t] = v[t + 1]; } };", "A::f(s);"),
        (step, "step(s, 2); step(s, 1);"),
    ] {
        assert!(relies_on_lockstep(before, body), "{before} {body}");
    }
    for (before, body) in [
        ("", "volatile float *v = s; v[t] += v[t + 2]; __syncwarp(); v[t] += v[t + 1]; __syncwarp(); y = v[0];"),
        (
            "",
            "volatile float *v = s; for (int by = 32; by; by /= 2) { if (t < by) v[t] += v[t + by]; __syncthreads(); }",
        ),
        ("", "volatile float *v = s; for (int i = t; i < 64; i += 32) v[i] = 0; __syncthreads(); y = v[1] + v[2];"),
        ("", "flag[0] = 1; while (flag[1] == 0) {} asm volatile(\"\"); s[t] = 1; s[t] += 2;"),
        (step, "s[t] = 1;"),
    ] {
        assert!(!relies_on_lockstep(before, body), "{before} {body}");
    }
}
