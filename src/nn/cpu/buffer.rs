//! Matrices whose memory goes back to a pool, so that a pass allocates none once one like it has run.

use std::sync::{Arc, Mutex, PoisonError};

use crate::kernels::Line;

/// Free buffers. Their lengths are powers of two, so that a batch that shrinks finds its own again.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Vec<Vec<Line>>>>);

pub struct Matrix {
    lines: Vec<Line>,
    pub rows: usize,
    pub width: usize,
    pool: Pool,
}

impl Pool {
    /// A matrix that holds whatever its memory held last.
    pub fn take(&self, rows: usize, width: usize) -> Matrix {
        let count = (rows * width * size_of::<f32>()).div_ceil(size_of::<Line>()).next_power_of_two();
        let mut free = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The most recently freed is the likeliest to be in the processor's cache.
        let lines = free.iter().rposition(|lines| lines.len() == count).map(|place| free.remove(place));
        Matrix { lines: lines.unwrap_or_else(|| bytemuck::zeroed_vec(count)), rows, width, pool: self.clone() }
    }

    #[cfg(test)]
    pub fn free_buffers(&self) -> usize {
        self.0.lock().unwrap().len()
    }
}

impl Matrix {
    pub fn values(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.rows * self.width]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.rows * self.width]
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        self.pool.0.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.lines));
    }
}
