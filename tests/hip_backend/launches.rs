//! What a launch hands the runtime; buffers and device symbols.

use crate::rig::{Rig, VERSIONS};
use crate::rocm::{assert_mentions, need};
use hiptime::{Arg, Argument, Buffer, BufferSpec, Error, LaunchConfig, Program, Shape, time_program};

fn shape(text: &str) -> Shape {
    text.parse().unwrap()
}

#[test]
fn each_argument_is_at_its_offset_with_zeros_between() {
    for version in VERSIONS {
        let rig = need!(Rig::new(&[("VERSION", version)]));
        let x = Buffer::new(&rig.ctx, &shape("f32:64")).unwrap();
        let pair = [1, 2, 3, 4, 5, 6, 7, 8];
        let arguments = [
            (-2i8).into(),
            Arg::Buffer(&x),
            0x1234i16.into(),
            0.5f64.into(),
            Arg::Bytes(&pair),
            Arg::Null,
            (-7).into(),
        ];
        let config = LaunchConfig::blocks([5, 3, 2], [8, 4, 2]).shared(512);
        rig.kernel("mixed").launch(&rig.ctx, &config, &arguments).unwrap();

        let log = rig.standin.take_log();
        let launch = log.calls_of("hipModuleLaunchKernel")[0].launch.as_ref().unwrap();
        let expected: [&[u8]; 7] = [
            &[0xfe, 0, 0, 0, 0, 0, 0, 0],
            &x.address().to_le_bytes(),
            &[0x34, 0x12, 0, 0, 0, 0, 0, 0],
            &[0, 0, 0, 0, 0, 0, 0xe0, 0x3f],
            &pair,
            &[0; 8],
            &[0xf9, 0xff, 0xff, 0xff],
        ];
        assert_eq!(launch.arguments, expected.concat());
        assert_eq!((launch.global, launch.block, launch.shared_bytes), ([40, 12, 4], [8, 4, 2], 512));
    }
}

#[test]
fn a_partial_block_is_launched_in_work_items_under_each_versions_name() {
    for version in VERSIONS {
        let rig = need!(Rig::new(&[("VERSION", version)]));
        let kernel = rig.kernel("quick");
        for (items, function) in [(1000, "hipExtModuleLaunchKernel"), (1024, "hipModuleLaunchKernel")] {
            let config = LaunchConfig::work_items([items, 2], [256]).shared(64);
            kernel.launch(&rig.ctx, &config, &[] as &[Arg]).unwrap();
            let log = rig.standin.take_log();
            let launch = log.calls_of(function)[0].launch.as_ref().unwrap();
            assert_eq!((launch.global, launch.block, launch.shared_bytes), ([items, 2, 1], [256, 1, 1], 64));
        }
    }
}

#[test]
fn a_launch_past_the_devices_limits_never_reaches_the_runtime() {
    let rig = need!(Rig::new(&[]));
    let kernel = rig.kernel("quick");
    for (config, cause) in [
        (LaunchConfig::blocks([1], [64, 32]), "block is too large"),
        (LaunchConfig::blocks([1 << 24], [256]), "grid is too large"),
        (LaunchConfig::blocks([0], [64]), "dimension of 0"),
        (LaunchConfig::blocks([1], [64]).shared(65537), "shared memory"),
    ] {
        assert_mentions(kernel.launch(&rig.ctx, &config, &[] as &[Arg]).unwrap_err(), &[cause]);
    }
    assert_eq!(rig.standin.take_log().launches("").len(), 0);
}

#[test]
fn a_buffer_keeps_its_bytes_and_is_freed_with_its_last_clone() {
    let rig = need!(Rig::new(&[]));
    let before = rig.standin.live();
    let buffer = Buffer::from_bytes(&rig.ctx, &shape("u8:2x3"), &[1, 2, 3, 4, 5, 6]).unwrap();
    let clone = buffer.clone();
    drop(buffer);
    assert_eq!(clone.to_bytes(&rig.ctx).unwrap(), [1, 2, 3, 4, 5, 6]);
    assert_eq!(clone.address() % 256, 0);
    drop(clone);
    assert_eq!(rig.standin.live(), before);
}

#[test]
fn too_little_memory_is_refused_with_both_sizes() {
    let rig = need!(Rig::new(&[("MEMORY", "1048576")]));
    let error = Buffer::new(&rig.ctx, &shape("f32:1048576")).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory(_)));
    assert_mentions(error, &["f32:1048576", "hip:0", "free"]);
}

#[test]
fn variables_are_found_by_their_cpp_names_and_keep_the_module_loaded() {
    let rig = need!(Rig::new(&[]));
    let kernel = rig.kernel("weigh");
    assert_eq!(kernel.variable(&rig.ctx, "tables::counts").unwrap().shape(), &shape("u8:8"));
    assert_mentions(kernel.variable(&rig.ctx, "weight").unwrap_err(), &["did you mean `weights`"]);
    let weights = kernel.variable(&rig.ctx, "weights").unwrap();
    drop(kernel);
    weights.write(&rig.ctx, &[9; 16]).unwrap();
    assert_eq!(weights.to_bytes(&rig.ctx).unwrap(), [9; 16]);
}

#[test]
fn a_symbol_is_filled_before_the_first_launch_and_must_fit() {
    let rig = need!(Rig::new(&[]));
    let time = |count: usize| {
        let values = BufferSpec::from_bytes(shape(&format!("f32:{count}")), vec![1; 4 * count]).unwrap();
        let call = rig.call("weigh").args(["f32:64".parse::<Argument>().unwrap()]).symbol("weights", values);
        time_program(&rig.ctx, &Program::kernel(call).unwrap(), 2)
    };
    time(4).unwrap();
    let log = rig.standin.take_log();
    let is_on_device = Some(hip_sys::hipMemcpyDeviceToDevice);
    let copy = log.0.iter().position(|call| call.function == "hipMemcpyAsync" && call.flags == is_on_device).unwrap();
    assert_eq!(hiptime_standin::Log(log.0[copy..].into()).launches("weigh").len(), 3);
    assert_mentions(time(5).unwrap_err(), &["`weights` holds 16 bytes", "20"]);
}

#[test]
fn a_module_outlives_its_last_launch() {
    let rig = need!(Rig::new(&[]));
    crate::rig::launch(&rig.ctx, &rig.kernel("slow")).unwrap();
    assert!(rig.standin.take_log().functions().ends_with(&["hipDeviceSynchronize", "hipModuleUnload"]));
}
