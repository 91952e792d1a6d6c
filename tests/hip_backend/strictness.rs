//! The stand-in catches what the other tests rely on it to catch.

use crate::rig;
use crate::rocm::{assert_mentions, need};
use hip_sys::*;
use hiptime_standin::StandIn;
use std::ptr::null_mut;

#[track_caller]
fn assert_refused(standin: &StandIn, code: hipError_t, rule: &str) {
    assert_ne!(code, hipSuccess);
    assert_mentions(standin.take_violations().join("\n"), &[rule]);
}

#[test]
fn wrong_handles_ranges_and_devices_are_violations() {
    let standin = StandIn::new(&[("DEVICES", "2")]);
    let (hip, mut memory, mut stream, mut host) = (&standin.api, null_mut(), null_mut(), [0u8; 32]);
    // SAFETY: the stand-in checks each handle, and `host` is larger than any copy.
    unsafe {
        hip.hipMalloc(&mut memory, 16);
        hip.hipStreamCreateWithFlags(&mut stream, hipStreamNonBlocking);
        assert_eq!(standin.live(), ["allocation", "stream"]);
        let mut read =
            |bytes| hip.hipMemcpyAsync(host.as_mut_ptr().cast(), memory, bytes, hipMemcpyDeviceToHost, stream);
        assert_eq!(read(16), hipSuccess);
        assert_refused(&standin, read(17), "not allocated");
        hip.hipSetDevice(1);
        assert_refused(&standin, read(16), "1 is current");
        hip.hipSetDevice(0);

        hip.hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal);
        assert_refused(&standin, hip.hipFree(memory), "during a capture");
        assert_eq!(hip.hipStreamEndCapture(stream, &mut null_mut()), hipErrorStreamCaptureInvalidated);
        hip.hipFree(memory);
        assert_refused(&standin, hip.hipFree(memory), "stale");
        hip.hipStreamDestroy(stream);
        assert_refused(&standin, hip.hipStreamSynchronize(stream), "stale");
    }
}

#[test]
fn wrong_code_arguments_and_order_are_violations() {
    let (bundle, standin) = (need!(rig::object()), StandIn::new(&[("ARCH", "gfx1030")]));
    let image = bundle[bundle.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap()..].as_ptr().cast();
    let (hip, mut module, mut function, mut event) = (&standin.api, null_mut(), null_mut(), null_mut());
    // SAFETY: the stand-in checks each handle, and each list of arguments points to live values.
    unsafe {
        assert_refused(&standin, hip.hipModuleLoadData(&mut module, image), "code for gfx90a on a gfx1030");
        standin.set("ARCH", "gfx90a");
        hip.hipModuleLoadData(&mut module, image);
        hip.hipModuleGetFunction(&mut function, module, c"weigh".as_ptr());
        let launch = |pointer: usize, size: usize, end: usize| {
            let mut extra = [1, &raw const pointer as usize, 2, &raw const size as usize, end];
            hip.hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, null_mut(), null_mut(), extra.as_mut_ptr().cast())
        };
        assert_refused(&standin, launch(0, 8, 0), "`extra`");
        assert_refused(&standin, launch(0, 4, 3), "takes 8 bytes, not 4");
        assert_refused(&standin, launch(4096, 8, 3), "not allocated");
        assert_eq!(launch(0, 8, 3), hipSuccess);

        hip.hipEventCreateWithFlags(&mut event, hipEventDefault);
        hip.hipEventRecord(event, null_mut());
        assert_refused(&standin, hip.hipEventElapsedTime(&mut 0.0, event, event), "not finished");
        assert_refused(&standin, hip.hipModuleUnload(module), "still be running");
        hip.hipEventSynchronize(event);
        hip.hipEventDestroy(event);
        hip.hipModuleUnload(module);
    }
}

#[test]
fn only_hip_7_keeps_an_error_past_a_success() {
    for (version, last) in [("6", hipSuccess), ("7", hipErrorInvalidValue)] {
        let standin = StandIn::new(&[("VERSION", version), ("FAIL", "hipInit:1:1")]);
        // SAFETY: they take a number or nothing.
        let codes = unsafe { [standin.api.hipInit(0), standin.api.hipInit(0), standin.api.hipGetLastError()] };
        assert_eq!(codes, [hipErrorInvalidValue, hipSuccess, last]);
    }
}

#[test]
fn a_quiet_stand_in_logs_nothing_and_still_keeps_time() {
    let rig = need!(rig::Rig::new(&[("QUIET", "1")]));
    rig::assert_micros(hiptime::time_loop(&rig.ctx, 1000, || rig.launch()).unwrap().as_micros(), 10.0);
    assert_eq!(rig.standin.take_log().functions(), [""; 0]);
}
