//! Steering as it acts on one candidate's next token.

use std::sync::Arc;

use super::steering::Steering;
use super::vocabulary::Vocabulary;

/// Added to the log-probability of the word to work in, at first and then for each word written. It thus comes
/// early only where it fits well, and later where it fits at all.
const AIM_BONUS: f32 = 3.0;
const AIM_GROWTH: f32 = 0.6;
/// Added to a full stop's, for each word as the limit comes near.
const STOP_GROWTH: f32 = 1.0;
const STOP_WITHIN: usize = 5;
/// Below this, a token is not worth looking at.
const LEAST_LOGPROB: f32 = -10.0;
/// In the place of an avoided word, anything less likely would be nonsense, and the candidate is better given up.
const LEAST_SUBSTITUTE: f32 = -5.0;

#[derive(Clone)]
pub struct Nudge {
    pub steering: Arc<Steering>,
    /// The tokens of a word that has yet to be worked in.
    pub aim: Vec<u32>,
}

impl Nudge {
    /// `choices` with their odds changed, likeliest first. `text` is the caption so far without its hashtag, and
    /// `aim_logprob` is given if the aim may come next.
    pub fn applied(
        &self,
        text: &str,
        choices: impl Iterator<Item = (u32, f32)>,
        aim_logprob: Option<f32>,
        vocabulary: &Vocabulary,
    ) -> Vec<(u32, f32)> {
        let (wanted, written) = (self.steering.length.words(), text.split_whitespace().count());
        let urge_to_stop = STOP_GROWTH * STOP_WITHIN.saturating_sub(wanted.end().saturating_sub(written)) as f32;
        let is_early = written < *wanted.start() || !self.aim.is_empty();
        // A word of several tokens is only known once it is written. Barring what follows would garble it, so the filter gets it.
        let is_clean = self.steering.avoided_in(text).is_none();
        let aim = self.aim.first().copied().zip(aim_logprob);
        let is_avoided = |piece: &str| {
            is_clean && piece.starts_with(' ') && self.steering.avoided_in(&format!("{text}{piece}")).is_some()
        };
        let mut choices = choices.peekable();
        let substitutes = choices.peek().is_some_and(|likeliest| is_avoided(&vocabulary.text(&[likeliest.0])));
        let nudged = |(token, logprob): (u32, f32)| {
            let piece = vocabulary.text(&[token]);
            let is_end = token == vocabulary.end;
            let is_barred =
                if is_end { is_early } else { is_avoided(&piece) || aim.is_some_and(|(aim, _)| aim == token) };
            let stops = is_end || (piece.starts_with(['.', '!', '?']) && text.ends_with(char::is_alphanumeric));
            (!is_barred).then_some((token, logprob + if stops && !is_early { urge_to_stop } else { 0.0 }))
        };
        let mut choices: Vec<_> = choices
            .enumerate()
            .take_while(
                |(place, it)| if substitutes { it.1 > LEAST_SUBSTITUTE } else { *place < 8 || it.1 > LEAST_LOGPROB },
            )
            .filter_map(|(_, it)| nudged(it))
            .collect();
        choices.extend(aim.map(|(token, logprob)| (token, logprob + AIM_BONUS + AIM_GROWTH * written as f32)));
        choices.sort_by(|a, b| b.1.total_cmp(&a.1));
        choices
    }
}
