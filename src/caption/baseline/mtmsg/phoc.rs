//! The pyramidal histogram of characters (Almazán et al., 2014): which characters are in each half, third,
//! quarter and fifth of a word, and which common pairs are in each half.

use crate::nn::mtmsg::PHOC_WIDTH;

const CHARACTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
const PAIRS: &[u8] =
    b"thheineranreesonstntenatedndtooreatiartengalitasishaetseouoflesaverorarihinemedecotaecsillsonalilael";

/// `word` is in lower case. Other characters are passed over.
pub fn of(word: &str) -> Vec<f32> {
    let word: Vec<u8> = word.bytes().filter(|byte| CHARACTERS.contains(byte)).collect();
    let mut histogram = Vec::with_capacity(PHOC_WIDTH);
    for (level, kinds, length) in [2, 3, 4, 5].map(|level| (level, CHARACTERS, 1)).into_iter().chain([(2, PAIRS, 2)]) {
        for region in 0..level {
            // At least half of it lies in the region. Both are measured in parts of the word's length times the level.
            let is_within = |at: usize| {
                let end = ((at + length) * level).min((region + 1) * word.len());
                2 * end.saturating_sub((at * level).max(region * word.len())) >= length * level
            };
            let has = |kind| word.windows(length).enumerate().any(|(at, own)| own == kind && is_within(at));
            histogram.extend(kinds.chunks(length).map(|kind| f32::from(has(kind))));
        }
    }
    histogram
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_character_is_in_the_regions_that_hold_half_of_it() {
        let histogram = of("t-he");
        let set: Vec<usize> = (0..PHOC_WIDTH).filter(|at| histogram[*at] == 1.0).collect();
        let (e, h, t) = (4, 7, 19);
        let regions = [
            (0, h),
            (0, t),
            (1, e),
            (1, h),
            (2, t),
            (3, h),
            (4, e),
            (5, t),
            (6, h),
            (7, h),
            (8, e),
            (9, t),
            (11, h),
            (13, e),
        ];
        let mut expected = regions.map(|(region, character)| 36 * region + character).to_vec();
        // The middle letter is just half in each half, and in each middle quarter. "th" is in the first half, and "he" the second.
        expected.extend([504, 504 + 50 + 1]);
        assert_eq!((histogram.len(), set), (PHOC_WIDTH, expected));
    }
}
