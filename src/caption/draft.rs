//! One candidate while it is written: which tokens are forced on it, which it may choose, and the draw.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::nudge::Nudge;
use super::vocabulary::{Ask, MAX_CAPTION_TOKENS, Vocabulary};
use super::{Batch, Scene, Steering};
use crate::dataset::{self, Mode};
use crate::error::Result;

/// Tokens less likely than this part of the likeliest, after the temperature, are never drawn.
const MIN_P: f32 = 0.1;
/// A candidate that has not ended after drawing this many tokens is unfinished.
const MAX_DRAWN: usize = 32;
const MAX_DESCRIBED: usize = 48;
/// A word is noted as nearly written if its odds against the likeliest are at least this.
const GLIMPSE: f32 = 0.08;
/// Starts the text where all of the likeliest tokens would lengthen the user's hashtag, as after "#new".
const SPARE_START: &str = " The";
/// Follows a given word that all of the likeliest tokens would lengthen.
const SPARE_BREAK: &str = ",";

/// What the next drawn token may be.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    HashtagStart,
    /// More of the model's own hashtag, or a space that ends it.
    HashtagRest,
    /// The user's hashtag must not grow.
    Space,
    /// Nor must the last word of the user's opening.
    WordBreak,
    /// An opening that ends in a sign, such as a quotation mark, must only be added to.
    More,
    Free,
}

#[derive(Clone)]
pub struct Draft {
    pub ask: Ask,
    /// Everything written, forced or drawn, with the end token once it has come.
    pub tokens: Vec<u32>,
    pub logprobs: Vec<f32>,
    /// In a description, the tokens that were nearly written, with their odds.
    glimpses: Vec<(u32, f32)>,
    temperature: f32,
    drawn: usize,
    forced: VecDeque<u32>,
    /// The user's opening, while it waits for the model to finish its hashtag.
    waiting: VecDeque<u32>,
    rule: Rule,
    after_opening: Rule,
    nudge: Option<Nudge>,
    /// For each rule that can bar every likely token, what is written then.
    spares: Vec<(Rule, u32)>,
    random: ChaCha8Rng,
}

impl Draft {
    pub fn for_batch(batch: &Batch, vocabulary: &Vocabulary) -> Result<Vec<Self>> {
        let steering = (batch.steering != Steering::NONE).then(|| Arc::new(batch.steering.clone()));
        let spares = [
            (Rule::Space, vocabulary.first_token(SPARE_START)?),
            (Rule::WordBreak, vocabulary.first_token(SPARE_BREAK)?),
        ];
        let draft = |number: usize| {
            let borrowed = batch.steering.opening_for(batch.mode, number).filter(|_| batch.opening.is_empty());
            let opening = borrowed.as_deref().unwrap_or(batch.opening);
            // Encoded whole in every case, so that an opening is held to a caption's limit.
            let given = vocabulary.phrase(dataset::with_hashtag(batch.hashtag, opening).trim_end())?;
            let ends_a_word = opening.ends_with(char::is_alphanumeric) && !batch.mid_word;
            let after_opening = if ends_a_word { Rule::WordBreak } else { Rule::More };
            let (forced, waiting, rule) = match (batch.mode, batch.hashtag, opening) {
                (Mode::Sarcasm, None, _) => (vocabulary.phrase("#")?, given, Rule::HashtagStart),
                (_, None, "") => (given, Vec::new(), Rule::Free),
                (_, Some(_), "") => (given, Vec::new(), Rule::Space),
                _ => (given, Vec::new(), after_opening),
            };
            let aim = batch.steering.aim_for(batch.mode, number).filter(|word| !opening.contains(word));
            let aim = vocabulary.phrase(&aim.unwrap_or_default())?;
            let nudge = steering.clone().map(|steering| Nudge { steering, aim });
            let spares = spares.to_vec();
            let free = Self::free(batch.mode.into(), batch.temperature, batch.stream(number));
            Ok(Self { forced: forced.into(), waiting: waiting.into(), rule, after_opening, nudge, spares, ..free })
        };
        batch.numbers.clone().map(draft).collect()
    }

    /// Takes the likeliest token at every step.
    pub fn description() -> Self {
        Self::free(Ask::Plain, f32::EPSILON, ChaCha8Rng::seed_from_u64(0))
    }

    fn free(ask: Ask, temperature: f32, random: ChaCha8Rng) -> Self {
        Self {
            ask,
            tokens: Vec::new(),
            logprobs: Vec::new(),
            glimpses: Vec::new(),
            temperature,
            drawn: 0,
            forced: VecDeque::new(),
            waiting: VecDeque::new(),
            rule: Rule::Free,
            after_opening: Rule::Free,
            nudge: None,
            spares: Vec::new(),
            random,
        }
    }

    /// Of a description, finished or not.
    pub fn scene(&self, vocabulary: &Vocabulary) -> Scene {
        let word = |&(token, odds): &(u32, f32)| Some((vocabulary.text(&[token]).strip_prefix(' ')?.to_owned(), odds));
        Scene::glimpsed(&self.text(vocabulary), self.glimpses.iter().filter_map(word))
    }

    /// The token that may be forced next, whose log-probability [`Self::advance`] then needs.
    pub fn upcoming(&self) -> Option<u32> {
        let given = self.forced.front().or(self.waiting.front()).copied();
        given.or(self.aim().filter(|_| self.rule != Rule::Space)).or(self.spare())
    }

    fn aim(&self) -> Option<u32> {
        self.nudge.as_ref()?.aim.first().copied()
    }

    fn spare(&self) -> Option<u32> {
        self.spares.iter().find(|(rule, _)| *rule == self.rule).map(|(_, token)| *token)
    }

    /// Before any has been taken.
    pub fn most_steps(&self) -> usize {
        self.most_drawn() + self.forced.len() + self.waiting.len()
    }

    fn most_drawn(&self) -> usize {
        if self.ask == Ask::Plain { MAX_DESCRIBED } else { MAX_DRAWN }
    }

    pub fn is_finished(&self, vocabulary: &Vocabulary) -> bool {
        self.tokens.last() == Some(&vocabulary.end)
    }

    pub fn text(&self, vocabulary: &Vocabulary) -> String {
        vocabulary.text(self.tokens.strip_suffix(&[vocabulary.end]).unwrap_or(&self.tokens)).trim().to_owned()
    }

    /// Writes one token, and returns it if the draft goes on from there.
    pub fn advance(&mut self, top: &[(u32, f32)], upcoming: f32, vocabulary: &Vocabulary) -> Option<u32> {
        let (token, logprob) = match self.forced.pop_front() {
            Some(token) => (token, upcoming),
            None => {
                let spare = self.spare().and(self.upcoming()).map(|token| (token, upcoming));
                let drawn = self.draw(top, upcoming, vocabulary).or(spare)?;
                if self.ask == Ask::Plain {
                    let odds = top.iter().map(|&(token, logprob)| (token, (logprob - drawn.1).exp()));
                    self.glimpses.extend(odds.take_while(|&(_, odds)| odds >= GLIMPSE));
                }
                self.drawn += 1;
                let is_aim = self.waiting.is_empty() && self.aim() == Some(drawn.0);
                let written = self.follow(drawn.0, vocabulary).map_or(drawn, |opening| (opening, upcoming));
                if let Some(nudge) = self.nudge.as_mut().filter(|_| is_aim) {
                    self.forced.extend(std::mem::take(&mut nudge.aim).into_iter().skip(1));
                    self.rule = Rule::WordBreak;
                }
                written
            }
        };
        self.tokens.push(token);
        self.logprobs.push(logprob);
        let room = self.drawn < self.most_drawn() && self.tokens.len() <= MAX_CAPTION_TOKENS;
        (token != vocabulary.end && room).then_some(token)
    }

    fn draw(&mut self, top: &[(u32, f32)], upcoming: f32, vocabulary: &Vocabulary) -> Option<(u32, f32)> {
        let rule = self.rule;
        let allowed = top.iter().copied().filter(|&(token, _)| rule.allows(token, vocabulary));
        let luck = self.random.random();
        let Some(nudge) = &self.nudge else { return min_p(allowed, self.temperature, luck) };
        let text = dataset::split_hashtag(self.ask.mode().unwrap_or_default(), &self.text(vocabulary)).1;
        // As the first word, it would only be the subject of a description.
        let may_aim = matches!(rule, Rule::Free | Rule::WordBreak | Rule::More) && !text.is_empty();
        let choices = nudge.applied(&text, allowed, may_aim.then_some(upcoming), vocabulary);
        let (token, _) = min_p(choices.into_iter(), self.temperature, luck)?;
        // The ranker reads the model's own odds.
        Some((token, top.iter().find(|choice| choice.0 == token).map_or(upcoming, |choice| choice.1)))
    }

    /// Moves to the rule after `drawn`. Where that token ends the hashtag and an opening waits, it
    /// gives the opening's first token to write in its place.
    fn follow(&mut self, drawn: u32, vocabulary: &Vocabulary) -> Option<u32> {
        let in_hashtag = matches!(self.rule, Rule::HashtagStart | Rule::HashtagRest);
        if in_hashtag && !vocabulary.text(&[drawn]).starts_with(' ') {
            self.rule = Rule::HashtagRest;
            return None;
        }
        self.forced = std::mem::take(&mut self.waiting);
        self.rule = if self.forced.is_empty() { Rule::Free } else { self.after_opening };
        self.forced.pop_front()
    }
}

impl Rule {
    fn allows(self, token: u32, vocabulary: &Vocabulary) -> bool {
        if vocabulary.is_special(token) {
            return token == vocabulary.end && self == Self::Free;
        }
        let text = || vocabulary.text(&[token]);
        let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        match self {
            Self::HashtagStart => is_word(&text()),
            Self::HashtagRest => is_word(&text()) || text().starts_with(' '),
            Self::Space => text().starts_with(' '),
            Self::WordBreak => !text().starts_with(char::is_alphanumeric),
            Self::More | Self::Free => true,
        }
    }
}

/// Draws from `choices`, which come likeliest first, with `luck` from 0 to 1.
pub fn min_p(mut choices: impl Iterator<Item = (u32, f32)>, temperature: f32, luck: f32) -> Option<(u32, f32)> {
    let first = choices.next()?;
    let weight = |&(_, logprob): &(u32, f32)| ((logprob - first.1) / temperature).exp();
    let kept: Vec<_> = std::iter::once(first).chain(choices.take_while(|choice| weight(choice) >= MIN_P)).collect();
    let mut left = luck * kept.iter().map(weight).sum::<f32>();
    let reached = |choice: &&(u32, f32)| {
        left -= weight(choice);
        left < 0.0
    };
    kept.iter().find(reached).or(kept.last()).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caption_goes_on_when_every_likely_token_would_lengthen_the_user_s_word() {
        let file = crate::files::in_project("tests/fixtures/tiny/model/tokenizer.json");
        let vocabulary = Vocabulary::open(&file, 1000, crate::caption::Writer::Quick).unwrap();
        let top = [(vocabulary.first_token("s").unwrap(), -0.1)];
        for (batch, expected) in [
            (Batch { hashtag: Some("new"), ..Batch::usual(Mode::Sarcasm, 0..1) }, "#new "),
            (Batch { opening: "My cat", ..Batch::usual(Mode::Humour, 0..1) }, "My cat,"),
        ] {
            let mut draft = Draft::for_batch(&batch, &vocabulary).unwrap().remove(0);
            for _ in 0..=draft.forced.len() {
                let upcoming = draft.upcoming();
                assert!(upcoming.is_some() && draft.advance(&top, -9.0, &vocabulary) == upcoming);
            }
            assert!(vocabulary.text(&draft.tokens).contains(expected) && draft.logprobs.last() == Some(&-9.0));
        }
    }

    #[test]
    fn draws_follow_the_tempered_odds_and_skip_the_tail() {
        let choices = [(7, 0.6_f32.ln()), (8, 0.3_f32.ln()), (9, 0.1_f32.ln())];
        let counts = |temperature| {
            let draws =
                (0..1000).map(|step| min_p(choices.into_iter(), temperature, (step as f32 + 0.5) / 1000.0).unwrap().0);
            [7, 8, 9].map(|token| draws.clone().filter(|&drawn| drawn == token).count())
        };
        assert_eq!(counts(1.0), [600, 300, 100]);
        // Squared, the odds are 36 : 9 : 1, and the last is under a tenth of the first.
        assert_eq!(counts(0.5), [800, 200, 0]);
    }
}
