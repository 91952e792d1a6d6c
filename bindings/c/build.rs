fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The name that install.sh gives the library, which is what programs must ask the loader for.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libhiptime.so.{}", env!("CARGO_PKG_VERSION_MAJOR"));
}
