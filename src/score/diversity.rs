//! The paper's equation 5.

use candle_core::{Device, Tensor};

use crate::error::Result;

/// Rows of cosines held at once.
const BLOCK: usize = 256;

/// `sqrt(1 - m^2)`, where `m` is the mean of each embedding's cosine with its nearest other. The embeddings are
/// of length 1. It is not defined for fewer than two, and tends to fall as there are more.
pub fn diversity(embeddings: &[Vec<f32>]) -> Result<Option<f32>> {
    let (count, mut sum) = (embeddings.len(), 0.0);
    if count < 2 {
        return Ok(None);
    }
    let all = Tensor::from_vec(embeddings.concat(), (count, ()), &Device::Cpu)?;
    for first in (0..count).step_by(BLOCK) {
        let rows: Vec<Vec<f32>> = all.narrow(0, first, BLOCK.min(count - first))?.matmul(&all.t()?)?.to_vec2()?;
        for (own, mut cosines) in (first..).zip(rows) {
            cosines.swap_remove(own);
            sum += f64::from(cosines.into_iter().fold(-1.0, f32::max));
        }
    }
    Ok(Some((1.0 - (sum / count as f64).powi(2)).max(0.0).sqrt() as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(embeddings: &[[f32; 2]]) -> Option<f32> {
        diversity(&embeddings.iter().map(Vec::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn it_follows_the_equation_and_needs_two() {
        // The nearest cosines are 0.6, 0.8 and 0.8.
        let found = of(&[[1.0, 0.0], [0.6, 0.8], [0.0, 1.0]]).unwrap();
        assert!((found - (1.0 - (2.2_f32 / 3.0).powi(2)).sqrt()).abs() < 1e-6);
        assert_eq!(of(&[[1.0, 0.0], [0.0, 1.0]]), Some(1.0));
        assert_eq!(of(&[[1.000_001, 0.0], [1.0, 0.0]]), Some(0.0));
        assert_eq!([of(&[[1.0, 0.0]]), of(&[])], [None, None]);
    }

    #[test]
    fn no_embedding_is_its_own_neighbour_in_any_block() {
        let count = BLOCK + 3;
        let apart: Vec<Vec<f32>> = (0..count).map(|own| (0..count).map(|at| f32::from(at == own)).collect()).collect();
        assert_eq!(diversity(&apart).unwrap(), Some(1.0));
    }
}
