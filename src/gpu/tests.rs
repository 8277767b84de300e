//! These need an adapter. Mesa's software Vulkan will do, and CI installs it.

use super::*;
use crate::nn::tests::{assert_agrees_with_candle, decoding, error, noise};

/// With only the limits that every WebGPU adapter promises.
fn modest(half: bool, most_bytes: u64) -> Gpu {
    let adapter = adapters::adapters(true).into_iter().next().expect("no adapter: install mesa-vulkan-drivers");
    Gpu::on(&adapter, wgpu::Limits { max_storage_buffer_binding_size: most_bytes, ..wgpu::Limits::defaults() }, half)
        .unwrap()
}

const USUAL_BYTES: u64 = 128 << 20;

#[test]
#[ignore = "needs a wgpu adapter"]
fn every_shader_agrees_with_candle() {
    assert_agrees_with_candle(&modest(false, USUAL_BYTES), 0.0);
    assert_agrees_with_candle(&modest(true, USUAL_BYTES), 0.001);
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn weights_over_the_buffer_limit_are_split_and_other_buffers_refused() {
    let product = |on: &Gpu| {
        let layer =
            on.load_linear(&Checkpoint::random(), &LinearSpec::new("", &[("a", 203)], 100).with_bias()).unwrap();
        on.download(&on.linear(&on.upload(&noise(300, 0), 100).unwrap(), &layer).unwrap()).unwrap()
    };
    let small = modest(false, 10_000);
    assert_eq!(product(&small), product(&modest(false, USUAL_BYTES)));
    assert!(matches!(small.upload(&noise(3000, 0), 100), Err(Error::Compute(cause)) if cause.contains("limit")));
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn work_that_is_cut_into_short_dispatches_is_whole() {
    fn work<B: Backend>(on: &B) -> Vec<f32> {
        let (rows, heads) = (701, Heads { queries: 9, keys: 9, size: 64 });
        let layer =
            on.load_linear(&Checkpoint::random(), &LinearSpec::new("", &[("a", heads.row_width())], 450)).unwrap();
        assert!((4 * rows * rows * heads.query_width()).min(2 * rows * 450 * heads.row_width()) > DISPATCH_FLOPS);
        let qkv = on.linear(&on.upload(&noise(rows * 450, 0), 450).unwrap(), &layer).unwrap();
        let (mixed, mean) = on.attention(&qkv, heads, true).unwrap();
        [on.download(&mixed).unwrap(), on.download(&mean.unwrap()).unwrap()].concat()
    }
    let candle = crate::nn::candle::Candle::new(candle_core::Device::Cpu);
    assert!(error(&work(&modest(false, USUAL_BYTES)), &work(&candle)) < 1e-4);
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn a_token_takes_one_submission() {
    let on = modest(true, USUAL_BYTES);
    let mut step = decoding(&on);
    let before = on.queue.submissions();
    (0..10).for_each(|_| _ = step().unwrap());
    assert_eq!(on.queue.submissions() - before, 10);
}

#[test]
#[ignore = "needs a wgpu adapter"]
fn a_lost_device_is_the_kind_of_error_that_falls_back() {
    let on = modest(true, USUAL_BYTES);
    let mut step = decoding(&on);
    step().unwrap();
    on.queue.device().destroy();
    assert!(matches!(step(), Err(Error::Compute(_))));
}
