//! Checks any back end against candle, which the parity tests check against PyTorch.

use rand::{Rng, SeedableRng};

use super::candle::Candle;
use super::cpu::Cpu;
use super::llama::{self, Llama};
use super::*;
use crate::kernels::Kernels;

const F32_TOLERANCE: f32 = 2e-5;

pub fn noise(count: usize, seed: usize) -> Vec<f32> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed as u64);
    (0..count).map(|_| random.random_range(-2.0..2.0)).collect()
}

/// The largest difference, as a part of the largest expected value. NaN if any value is.
pub fn error(found: &[f32], expected: &[f32]) -> f32 {
    assert_eq!(found.len(), expected.len());
    let largest = |values: Vec<f32>| values.into_iter().map(f32::abs).max_by(f32::total_cmp).unwrap_or(0.0);
    largest(found.iter().zip(expected).map(|(a, b)| a - b).collect()) / largest(expected.to_vec()).max(1e-9)
}

fn input<B: Backend>(on: &B, rows: usize, width: usize, seed: usize) -> B::Tensor {
    on.upload(&noise(rows * width, seed), width).unwrap()
}

type Results = Vec<(String, Vec<f32>)>;

fn products<B: Backend>(on: &B) -> Results {
    let mut shapes = vec![(1, 1, 1), (17, 64, 16), (48, 449, 9), (49, 17, 65), (67, 960, 131), (200, 130, 37)];
    shapes.extend((2..=13).map(|rows| (rows, 77, 23)));
    let product = |(rows, inputs, outputs): (usize, usize, usize)| {
        let spec = LinearSpec { bias: rows % 2 == 1, ..LinearSpec::new("", &[("a", outputs), ("b", 3)], inputs) };
        let layer = on.load_linear(&Checkpoint::random(), &spec).unwrap();
        (
            format!("product {rows} x {inputs} x {outputs}"),
            on.download(&on.linear(&input(on, rows, inputs, 0), &layer).unwrap()).unwrap(),
        )
    };
    shapes.into_iter().map(product).collect()
}

fn row_operations<B: Backend>(on: &B) -> Results {
    let mut results = Results::new();
    for (rows, width) in [(1, 6), (3, 130), (70, 1002)] {
        let (x, gain, bias) = (|| input(on, rows, width, 1), input(on, 1, width, 2), input(on, 1, width, 3));
        let huge =
            on.upload(&noise(rows * width, 4).iter().map(|value| value * 200.0).collect::<Vec<_>>(), width).unwrap();
        let last = rows as u32 - 1;
        for (name, result) in [
            ("add", on.add(x(), &input(on, rows, width, 5))),
            ("layer norm", on.layer_norm(&x(), &gain, &bias, 0.01)),
            ("RMS norm", on.rms_norm(&x(), &gain, 0.01)),
            ("SwiGLU", on.swiglu(&x())),
            ("SwiGLU of huge values", on.swiglu(&huge)),
            ("GELU", on.gelu(x())),
            ("GELU of huge values", on.gelu(huge)),
            ("gather", on.gather(&x(), &[last, 0, last / 2, 0, last, last], 3)),
        ] {
            results.push((format!("{name} {rows} x {width}"), on.download(&result.unwrap()).unwrap()));
        }
    }
    results
}

const HEADS: [Heads; 3] = [
    Heads { queries: 3, keys: 3, size: 12 },
    Heads { queries: 6, keys: 2, size: 64 },
    Heads { queries: 2, keys: 1, size: 72 },
];

fn attention<B: Backend>(on: &B) -> Results {
    let mut results = Results::new();
    for (heads, rows) in HEADS.into_iter().flat_map(|heads| [1, 25, 131].map(|rows| (heads, rows))) {
        let (mixed, mean) = on.attention(&input(on, rows, heads.row_width(), 6), heads, true).unwrap();
        results.push((format!("attention {rows} {heads:?}"), on.download(&mixed).unwrap()));
        results.push((format!("mean attention {rows} {heads:?}"), on.download(&mean.unwrap()).unwrap()));
    }
    results
}

/// A long trunk, and then passes that branch at random from a copy of its memory.
fn tree_attention<B: Backend>(on: &B) -> Results {
    let (mut results, mut random) = (Results::new(), rand_chacha::ChaCha8Rng::seed_from_u64(7));
    for heads in HEADS {
        let (mut tree, mut memory) = (Tree::default(), B::Memory::default());
        for rows in [150, 7, 1, 120] {
            let first = tree.len();
            match first {
                0 => tree.extend_line(rows),
                _ => (0..rows).for_each(|_| _ = tree.push(Some(random.random_range(0..tree.len())))),
            }
            let pass = on.pass(&tree, first, &noise(rows * heads.size / 2, rows)).unwrap();
            let mut attend = |memory: &mut B::Memory, seed| {
                let mixed = on.tree_attention(&input(on, rows, heads.row_width(), seed), heads, &pass, memory).unwrap();
                results.push((format!("tree attention {rows} {heads:?}"), on.download(&mixed).unwrap()));
            };
            attend(&mut on.fork(&memory).unwrap(), 8);
            attend(&mut memory, 9 + rows);
        }
    }
    results
}

fn odds<B: Backend>(on: &B) -> Results {
    let read = |(width, top): (usize, usize)| {
        let picks = [Pick { row: 2, token: width as u32 - 1 }, Pick { row: 0, token: 1 }];
        let odds = on.odds(&input(on, 3, width, 10), top, &picks[..if top == 1 { 0 } else { 2 }]).unwrap();
        let (tokens, logprobs): (Vec<f32>, Vec<f32>) =
            odds.top.concat().into_iter().map(|(token, logprob)| (token as f32, logprob)).unzip();
        [("tokens", tokens), ("odds", logprobs), ("picks", odds.picked)]
            .map(|(name, values)| (format!("{name}, top {top} of {width}"), values))
    };
    [(5, 128), (391, 0), (391, 1), (4999, 128)].into_iter().flat_map(read).collect()
}

/// Every operation, on sizes that are no multiple of any block.
pub fn assert_agrees_with_candle<B: Backend>(on: &B, product_tolerance: f32) {
    let candle = Candle::new(candle_core::Device::Cpu);
    for (found, expected, tolerance) in [
        (products(on), products(&candle), product_tolerance.max(F32_TOLERANCE)),
        (row_operations(on), row_operations(&candle), F32_TOLERANCE),
        (attention(on), attention(&candle), F32_TOLERANCE),
        (tree_attention(on), tree_attention(&candle), F32_TOLERANCE),
        (odds(on), odds(&candle), F32_TOLERANCE),
    ] {
        for ((name, found), (_, expected)) in found.iter().zip(&expected) {
            let error = error(found, expected);
            assert!(error <= tolerance, "{name} is off by {error} on {}", on.description());
        }
    }
}

/// A small decoder with random weights, and a function that writes one more token in five branches.
pub fn decoding<B: Backend>(on: &B) -> impl FnMut() -> crate::error::Result<Odds> {
    let mut config = llama::Config::default();
    (config.hidden_size, config.intermediate_size, config.vocab_size) = (48, 70, 301);
    (config.num_hidden_layers, config.num_attention_heads) = (2, 3);
    let decoder = Llama::load(on, &Checkpoint::random(), "", &config, false, || Ok(())).unwrap();
    let mut cache = decoder.start(on, &decoder.embed(&[1, 2, 3])).unwrap();
    let mut nodes = [2; 5];
    move || {
        nodes = nodes.map(|node| cache.tree.push(Some(node)));
        let hidden = decoder.read(on, &decoder.embed(&[4, 5, 6, 7, 8]), &mut cache)?;
        decoder.odds(on, &hidden, 8, &[Pick { row: 4, token: 300 }])
    }
}

#[test]
fn every_instruction_set_agrees_with_candle() {
    for kernels in Kernels::available() {
        assert_agrees_with_candle(&Cpu::new(kernels), 0.02);
    }
}

#[test]
fn decoding_on_the_cpu_reuses_its_buffers() {
    let on = Cpu::new(Kernels::best());
    let mut step = decoding(&on);
    let mut buffers_after = |steps: usize| {
        (0..steps).for_each(|_| _ = step().unwrap());
        on.free_buffers()
    };
    assert_eq!(buffers_after(1), buffers_after(20));
}

#[test]
#[cfg(any(feature = "cuda", feature = "metal"))]
#[ignore = "needs a GPU"]
fn candle_on_a_gpu_agrees_with_candle_on_the_cpu() {
    let device =
        if cfg!(feature = "cuda") { candle_core::Device::new_cuda(0) } else { candle_core::Device::new_metal(0) };
    assert_agrees_with_candle(&Candle::new(device.unwrap()), 0.0);
}
