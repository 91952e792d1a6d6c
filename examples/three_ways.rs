//! Times an op, a kernel and a program from Rust: `cargo run --release --example three_ways`.

use hiptime::{Arg, Code, Context, Device, Fill, Kernel, LaunchConfig, Program, Shape};
use hiptime::{generate_arguments, time_loop, time_op, time_program};

fn main() -> hiptime::Result<()> {
    let ctx = Context::open(Device::Auto)?;
    println!("on {}", ctx.info());

    println!("softmax: {}", time_op(&ctx, &"softmax".parse()?, &["f32:4096x4096".parse()?], 20)?);

    let n = 1 << 20;
    let vector: Shape = format!("f32:{n}").parse()?;
    let buffers = generate_arguments(&ctx, &[vector.clone(), vector], 0, Fill::default())?;
    let args: [Arg; 4] = [2.0f32.into(), (&buffers[0]).into(), (&buffers[1]).into(), n.into()];
    // SAFETY: saxpy stays within the n elements that each buffer has.
    let saxpy = unsafe { Kernel::load(&ctx, &Code::source(include_str!("saxpy.hip")), None) }?;
    let config = LaunchConfig::blocks([n / 256], [256]);
    println!("saxpy: {}", time_loop(&ctx, 100, || saxpy.launch(&ctx, &config, &args))?);

    let mlp = Program::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mlp.toml"))?;
    println!("mlp: {}", time_program(&ctx, &mlp, 10)?);
    Ok(())
}
