//! A head before training.

use candle_core::{Device, Tensor, Var};
use rand::Rng;

use super::Course;
use crate::error::{Error, Result};
use crate::score::head::{Head, Shape};
use crate::train::Recipe;
use crate::train::schedule::stream;

/// Added to each feature's spread, as a part of the mean spread, so that a rare feature is not blown up.
const SPREAD_FLOOR: f64 = 0.1;

/// The mean of each column, and one over its spread.
fn standard(features: &Tensor) -> Result<[Tensor; 2]> {
    let mean = features.mean_keepdim(0)?;
    let spread = features.broadcast_sub(&mean)?.sqr()?.mean_keepdim(0)?.sqrt()?;
    let floor = SPREAD_FLOOR * f64::from(spread.mean_all()?.to_scalar::<f32>()?) + f64::from(f32::EPSILON);
    Ok([mean, (spread + floor)?.recip()?])
}

pub fn untrained(course: &Course, outputs: usize, recipe: &Recipe) -> Result<Head> {
    let rows: Vec<u32> = course.train.iter().flatten().flat_map(|(.., rows)| rows).copied().collect();
    let texts = standard(&Course::select(&course.texts, &rows)?)?;
    let pictures = course.pictures.as_ref().map(|all| standard(&all.narrow(0, 0, course.train.len())?)).transpose()?;
    let picture = pictures.as_ref().map_or(0, |[mean, _]| mean.elem_count());
    let rank = if picture > 0 { recipe.head.rank as usize } else { 0 };
    let shape = Shape { outputs, text: texts[0].elem_count(), picture, hidden: recipe.head.hidden as usize, rank };

    let tensor = |(name, (rows, columns)): (&str, (usize, usize))| {
        let mut random = stream(recipe.seed, name);
        let mut noise = |size: f32| {
            let values =
                (0..rows * columns).map(|_| (random.random::<f32>() - 0.5) * size * (12.0 / rows as f32).sqrt());
            Tensor::from_iter(values, &Device::Cpu)?.reshape((rows, columns))
        };
        let tensor = match (name, &pictures) {
            ("text.mean", _) => texts[0].clone(),
            ("text.scale", _) => texts[1].clone(),
            ("picture.mean", Some([mean, _])) => mean.clone(),
            ("picture.scale", Some([_, scale])) => scale.clone(),
            ("hidden.in" | "hidden.out", _) => noise(0.5)?,
            ("bilinear.text" | "bilinear.picture", _) => noise(0.1)?,
            _ => noise(0.0)?,
        };
        Ok::<_, Error>((name.to_owned(), tensor))
    };
    Ok(Head { tensors: shape.tensors().map(tensor).collect::<Result<_>>()? })
}

/// Makes variables of the tensors that are learnt.
pub fn track(head: &mut Head) -> Result<Vec<(String, Var)>> {
    let learnt = head.tensors.iter_mut().filter(|(name, _)| !name.ends_with(".mean") && !name.ends_with(".scale"));
    let track = |(name, tensor): (&String, &mut Tensor)| {
        let variable = Var::from_tensor(tensor)?;
        *tensor = variable.as_tensor().clone();
        Ok((name.clone(), variable))
    };
    learnt.map(track).collect()
}
