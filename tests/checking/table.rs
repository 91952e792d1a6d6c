//! Reads candidates.txt, which the tests of C and Python read too.

pub struct Candidate {
    pub name: &'static str,
    pub status: &'static str,
    pub kernel: &'static str,
}

pub fn candidates() -> Vec<Candidate> {
    let candidate = |record: &'static str| {
        let lines = Vec::from_iter(record.lines());
        let (name, status) = lines[0].split_once(": ").unwrap();
        Candidate { name, status, kernel: lines[1] }
    };
    let all = Vec::from_iter(include_str!("candidates.txt").split("\n\n").skip(1).map(candidate));
    assert!(all.len() >= 20);
    all
}

/// One source with all of them, of which an argument chooses one. The first is the reference.
pub fn source() -> String {
    let cases =
        candidates().into_iter().enumerate().map(|(kind, one)| format!("case {kind}: {{ {} }} break;\n", one.kernel));
    format!(
        "__device__ unsigned hiptime_launches;
         __global__ void affine(float *y, float *x, unsigned n, unsigned kind) {{
             const unsigned launch = ++hiptime_launches;
             const auto work = [&] {{ for (unsigned i = 0; i < n; i++) y[i] = 2 * x[i] + 1; }};
             switch (kind) {{ {} }}
         }}",
        String::from_iter(cases)
    )
}

pub fn program(kind: usize) -> String {
    format!(
        "[buffers]\nx = 'f32:1024'\ny = 'f32:1024:out'\n[[step]]\nkernel = 'all.hip'\ngrid = 1\nblock = 1\nargs = ['y', 'x', 'u32=1024', 'u32={kind}']\n"
    )
}
