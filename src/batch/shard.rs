//! One of several workers' part of a list.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Every `count`th item.
    pub fn has(self, place: usize) -> bool {
        place % self.count == self.index
    }

    pub(super) fn name(self) -> String {
        format!("{}-of-{}", self.index, self.count)
    }

    pub(super) fn is_name(text: &str) -> bool {
        text.replace("-of-", "/").parse().is_ok_and(|shard: Self| shard.name() == text)
    }
}

/// Job arrays count from 0 or from 1, so N/N is 0/N: either way, N jobs cover everything once.
impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let sound = numbers.filter(|(index, count): &(usize, usize)| *count > 0 && index <= count);
        sound
            .map(|(index, count)| Self { index: index % count, count })
            .ok_or("expected I/N, such as 2/8, with I at most N")
    }
}
