//! From a map of where text is to the lines that it shows, as in Liao et al.'s "Differentiable Binarization" (2020).

/// A pixel is text from this probability, and a patch of them is a line from this mean.
const PIXEL_ODDS: f32 = 0.3;
const LINE_ODDS: f32 = 0.5;
/// The network marks a shrunken core of each line. It is grown by its area times this, over its perimeter.
const GROWTH: f32 = 1.6;
const LEAST_SIDE: f32 = 3.0;
/// A patch this many times higher than wide is read downwards.
const UPRIGHT: f32 = 1.5;
const MOST_LINES: usize = 300;

pub type Point = [f32; 2];

/// A parallelogram, by its top left corner as it is read and its two sides.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    corner: Point,
    along: Point,
    down: Point,
}

impl Line {
    /// The point that is these parts of the way along it and down it.
    pub fn at(&self, along: f32, down: f32) -> Point {
        [0, 1].map(|axis| self.corner[axis] + along * self.along[axis] + down * self.down[axis])
    }

    pub fn size(&self) -> [f32; 2] {
        [self.along, self.down].map(|[x, y]| x.hypot(y))
    }

    /// From a map of one size to a picture of another. Its corners are on whole pixels, so a level line is cut out with no blur.
    pub fn moved(&self, from: Point, to: Point) -> Self {
        let place = |at: Point| {
            [0, 1].map(|axis| (at[axis].round() * to[axis] / from[axis]).round().clamp(0.0, to[axis] - 1.0))
        };
        let [corner, end, foot] = [self.corner, self.at(1.0, 0.0), self.at(0.0, 1.0)].map(place);
        let [along, down] = [end, foot].map(|[x, y]| [x - corner[0], y - corner[1]]);
        Self { corner, along, down }
    }

    /// The smallest rectangle around the pixels' centres, to a quarter of a degree, and then grown.
    fn around(edge: &[Point]) -> Option<Self> {
        let turned = |quarters: i32| {
            let (sin, cos) = (quarters as f32 / 4.0).to_radians().sin_cos();
            [[cos, sin], [-sin, cos]].map(|axis| {
                let reach = edge.iter().map(|[x, y]| x * axis[0] + y * axis[1]);
                let (low, high) = reach.fold((f32::MAX, f32::MIN), |(low, high), at| (low.min(at), high.max(at)));
                (axis, low, high - low + 1.0)
            })
        };
        // From level outwards, so that a tie stays level.
        let tries = (0..=180).flat_map(|quarters| [quarters, -quarters]).map(turned);
        let [(across, left, width), (down, top, height)] =
            tries.min_by(|[a, b], [c, d]| (a.2 * b.2).total_cmp(&(c.2 * d.2)))?;
        let growth = width * height * GROWTH / (2.0 * (width + height));
        let margin = growth + 0.5;
        let level = Self {
            corner: [0, 1].map(|axis| (left - margin) * across[axis] + (top - margin) * down[axis]),
            along: across.map(|part| part * (width + 2.0 * growth)),
            down: down.map(|part| part * (height + 2.0 * growth)),
        };
        let downwards = Self { corner: level.at(1.0, 0.0), along: level.down, down: level.along.map(|part| -part) };
        let is_upright = level.size()[1] >= UPRIGHT * level.size()[0];
        (width.min(height) >= LEAST_SIDE).then_some(if is_upright { downwards } else { level })
    }
}

/// In reading order. `odds` has `width` values to a row.
pub fn find(odds: &[f32], width: usize) -> Vec<Line> {
    let (mut seen, mut lines) = (vec![false; odds.len()], Vec::new());
    for first in 0..odds.len() {
        let (mut waiting, mut edge, mut sum, mut count) = (vec![], Vec::new(), 0.0, 0.0);
        if odds[first] > PIXEL_ODDS && !std::mem::replace(&mut seen[first], true) {
            waiting.push(first);
        }
        while let Some(at) = waiting.pop() {
            let (x, y) = (at % width, at / width);
            let beside =
                [(x > 0).then(|| at - 1), (x + 1 < width).then_some(at + 1), at.checked_sub(width), Some(at + width)];
            let text = beside.map(|place| place.filter(|&place| odds.get(place).is_some_and(|it| *it > PIXEL_ODDS)));
            edge.extend(text.contains(&None).then_some([x as f32 + 0.5, y as f32 + 0.5]));
            waiting.extend(text.into_iter().flatten().filter(|&place| !std::mem::replace(&mut seen[place], true)));
            (sum, count) = (sum + odds[at], count + 1.0);
        }
        if count > 0.0 && sum / count >= LINE_ODDS && lines.len() < MOST_LINES {
            lines.extend(Line::around(&edge));
        }
    }
    in_reading_order(lines)
}

/// Lines whose middles are level, to a third of their height, are one row.
fn in_reading_order(mut lines: Vec<Line>) -> Vec<Line> {
    let middle = |line: &Line| line.at(0.5, 0.5);
    lines.sort_by(|a, b| middle(a)[1].total_cmp(&middle(b)[1]));
    for row in lines.chunk_by_mut(|a, b| middle(b)[1] - middle(a)[1] < a.size()[1].min(b.size()[1]) / 3.0) {
        row.sort_by(|a, b| middle(a)[0].total_cmp(&middle(b)[0]));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(is_text: impl Fn(f32, f32) -> f32) -> Vec<Line> {
        find(
            &(0..200 * 200).map(|at| is_text((at % 200) as f32 + 0.5, (at / 200) as f32 + 0.5)).collect::<Vec<_>>(),
            200,
        )
    }

    #[test]
    fn a_slanted_line_keeps_its_angle_and_is_grown() {
        let (sin, cos) = 20_f32.to_radians().sin_cos();
        let is_in = |x: f32, y: f32| (x * cos + y * sin).abs() < 60.0 && (y * cos - x * sin).abs() < 5.0;
        let [line] = map(|x, y| f32::from(is_in(x - 100.0, y - 100.0))).try_into().unwrap();
        assert!((line.along[1].atan2(line.along[0]).to_degrees() - 20.0).abs() < 0.3);
        assert!(line.at(0.5, 0.5).iter().all(|at| (at - 100.0).abs() < 0.5));
        assert!((line.size()[0] - 136.0).abs() < 2.0 && (line.size()[1] - 26.0).abs() < 2.0, "{line:?}");
    }

    #[test]
    fn lines_are_in_reading_order_without_specks_and_faint_patches() {
        let patches = [
            ([110, 10, 180, 20], 1.0),
            ([0, 12, 80, 22], 0.6),
            ([190, 90, 200, 200], 1.0),
            ([50, 50, 52, 52], 1.0),
            ([20, 150, 90, 160], 0.4),
        ];
        let lines = map(|x, y| {
            let has = |[left, top, right, bottom]: [i32; 4]| {
                (left..right).contains(&(x as i32)) && (top..bottom).contains(&(y as i32))
            };
            patches.iter().find(|(patch, _)| has(*patch)).map_or(0.0, |(_, odds)| *odds)
        });
        assert_eq!(
            lines.iter().map(|line| line.at(0.5, 0.5).map(f32::round)).collect::<Vec<_>>(),
            [[40.0, 17.0], [145.0, 15.0], [195.0, 145.0]]
        );
        assert!(lines[2].along[1] > 100.0);
    }
}
