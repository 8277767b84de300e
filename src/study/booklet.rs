//! One rater's pages. Nothing in it tells the systems apart, nor even names the study.

use serde::{Deserialize, Serialize};

use super::Protocol;
use super::assignment::{Purpose, Task};
use super::design::{Caption, Captions, Design};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Booklet {
    pub study: i64,
    pub rater: i64,
    pub rater_name: String,
    pub protocol: Protocol,
    pub pages: Vec<Page>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub picture: u32,
    /// One, or the left and the right.
    pub captions: Vec<Caption>,
}

impl Page {
    pub(super) fn of(task: &Task, design: &Design, captions: &Captions) -> Self {
        let sides = std::iter::once(task.system).chain(task.against);
        let mut shown: Vec<Caption> = sides.filter_map(|system| captions.get(&(task.item, system))?.clone()).collect();
        // Models choose a hashtag where the picture has none, which would tell them from a table.
        if captions.range((task.item, 0)..(task.item + 1, 0)).flat_map(|(_, own)| own).any(|own| own.hashtag.is_none())
        {
            shown.iter_mut().for_each(|caption| caption.hashtag = None);
        }
        if let Purpose::Check(answer) = task.purpose {
            let (side, text) = match design.protocol.compares {
                true => (usize::from(answer > 1), "This is an attention check. Please choose this caption.".to_owned()),
                false => (0, format!("This is an attention check. Please answer {answer} to everything here.")),
            };
            shown.get_mut(side).into_iter().for_each(|caption| caption.text.clone_from(&text));
        }
        Self { picture: task.item, captions: shown }
    }
}
