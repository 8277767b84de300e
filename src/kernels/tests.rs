use super::*;
use crate::nn::tests::{error, noise};

fn product(kernels: Kernels, x: &[f32], weights: &[f32], inputs: usize) -> Vec<f32> {
    let (mut quantised, outputs) = (QuantisedRows::default(), weights.len() / inputs);
    kernels.quantise_rows(x, inputs, &mut quantised);
    let mut result = vec![f32::NAN; x.len() / inputs * outputs];
    kernels.multiply(
        &Product { x: &quantised, weights: &kernels.pack(weights, inputs), bias: None, outputs },
        &mut result,
    );
    result
}

fn exact(x: &[f32], weights: &[f32], inputs: usize) -> Vec<f32> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    x.chunks(inputs).flat_map(|row| weights.chunks(inputs).map(move |output| dot(row, output))).collect()
}

#[test]
fn the_largest_bytes_do_not_saturate() {
    // A lone value turns into a whole group of the largest magnitude.
    let lone: Vec<f32> = (0..256 * 256).map(|at| f32::from(at / 256 == at % 256)).collect();
    for kernels in Kernels::available() {
        assert!(error(&product(kernels, &lone, &lone, 256), &lone) < 0.02, "{kernels:?}");
    }
}

#[test]
fn every_set_with_a_fused_multiply_add_gives_the_same_bits() {
    // Rows on both sides of a tile and of a block, and inputs that end in short groups.
    for (rows, inputs, outputs) in [(3, 64, 16), (4, 70, 19), (17, 450, 40), (113, 700, 33)] {
        let (x, weights) = (noise(rows * inputs, 4), noise(outputs * inputs, 5));
        let fused = Kernels::available().filter(|kernels| !matches!(kernels, Kernels::Portable(_)));
        let results: Vec<_> = fused.map(|kernels| product(kernels, &x, &weights, inputs)).collect();
        assert!(results.is_sorted_by(|a, b| a == b), "{rows} x {inputs} x {outputs}");
    }
}

#[test]
fn an_outlier_channel_does_not_erase_the_others() {
    let (mut x, mut weights) = (noise(8 * 256, 1), noise(32 * 256, 2));
    x.iter_mut().step_by(256).for_each(|value| *value = 300.0);
    weights.iter_mut().step_by(256).for_each(|value| *value = 0.0);
    // Rounding to the outlier's own scale would be off by about a half.
    assert!(error(&product(Kernels::best(), &x, &weights, 256), &exact(&x, &weights, 256)) < 0.25);
}

#[test]
fn zeros_stay_zeros_and_a_nan_is_not_hidden() {
    let mut x = vec![0.0; 2 * 70];
    x[75] = f32::NAN;
    for kernels in Kernels::available() {
        let result = product(kernels, &x, &noise(70, 3), 70);
        assert!(result[0] == 0.0 && result[1].is_nan(), "{kernels:?}");
    }
}

#[test]
fn packed_weights_keep_the_format_that_is_on_disk() {
    let weights: Vec<f32> = (0..19 * 450).map(|at| (at * 7919 % 1009) as f32 / 512.0 - 1.0).collect();
    for kernels in Kernels::available() {
        let checksum = crc32fast::hash(bytemuck::cast_slice(&kernels.pack(&weights, 450)));
        assert_eq!(
            checksum, 433_650_640,
            "if {kernels:?} now packs otherwise on purpose, raise FORMAT in nn::converted"
        );
    }
}

#[test]
fn gelu_by_the_error_function_matches_candle_s() {
    let x: Vec<f32> = (-1200..1200).map(|at| at as f32 / 100.0).chain([-1e9, 1e9]).collect();
    let expected = candle_core::Tensor::new(&x[..], &candle_core::Device::Cpu).unwrap().gelu_erf().unwrap();
    for kernels in Kernels::available() {
        let mut found = x.clone();
        kernels.gelu_erf(&mut found);
        assert!(found.iter().zip(expected.to_vec1::<f32>().unwrap()).all(|(a, b)| (a - b).abs() < 2e-6), "{kernels:?}");
    }
}
