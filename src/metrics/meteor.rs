//! METEOR 1.5 for English (Denkowski and Lavie, 2014). The formula serves the official tool's counts too. The native
//! alignment matches only equal words and equal stems.

use rust_stemmers::{Algorithm, Stemmer};

use super::{Case, Tally, Words, tally};

pub const NATIVE_MATCHERS: [&str; 2] = ["exact", "stem"];
pub const ALL_MATCHERS: [&str; 4] = ["exact", "stem", "synonym", "paraphrase"];
const WEIGHTS: [f64; 4] = [1.0, 0.6, 0.8, 0.6];
const ALPHA: f64 = 0.85;
const BETA: f64 = 0.2;
const GAMMA: f64 = 0.6;
/// The weight of a content word. A function word has the rest.
const DELTA: f64 = 0.75;
const BEAM: usize = 40;
/// Of one word that are tried, so that a text of one word over and over stays quick.
const MOST_PLACES: usize = 10;

/// Those that make up over a thousandth of English news text.
const FUNCTION_WORDS: &str = "$ ' -lrb- -rrb- a about after all also an and are as at be been but by can could first for from \
    had has have he her his i if in into is it its last more new no not of on one or other out over people s said she so some \
    than that the their there they this time to two up was we were what when which who will with would year years you , . \" : ? - ( )";

/// Each pair is of the prediction and the reference.
#[derive(Default)]
pub struct Counts {
    pub words: [f64; 2],
    pub function_words: [f64; 2],
    /// For each matcher: content words, then function words.
    pub matches: [[[f64; 2]; 2]; 4],
    pub chunks: f64,
}

impl Counts {
    /// The weighted matches and lengths of each side, the chunks, and the mean number of matched words.
    pub fn tally(&self) -> Tally {
        let weighted = |content: f64, function: f64| DELTA * content + (1.0 - DELTA) * function;
        let each = |side: usize| self.matches.iter().map(move |[content, function]| (content[side], function[side]));
        let found = [0, 1].map(|side| each(side).zip(WEIGHTS).map(|((a, b), weight)| weight * weighted(a, b)).sum());
        let length =
            [0, 1].map(|side| weighted(self.words[side] - self.function_words[side], self.function_words[side]));
        let matched = [0, 1].map(|side| each(side).map(|(content, function)| content + function).sum::<f64>());
        let chunks = if matched == self.words && self.chunks == 1.0 { 0.0 } else { self.chunks };
        tally(&[found[0], found[1], length[0], length[1], chunks, (matched[0] + matched[1]) / 2.0])
    }
}

pub fn value(&[own, theirs, own_length, their_length, chunks, matched, ..]: &Tally) -> f64 {
    if matched == 0.0 {
        return 0.0;
    }
    let (precision, recall) = (own / own_length, theirs / their_length);
    precision * recall / (ALPHA * precision + (1.0 - ALPHA) * recall) * (1.0 - GAMMA * (chunks / matched).powf(BETA))
}

/// As the official tool splits them: at hyphens and apostrophes, and with an acronym's stops removed.
fn normalised(words: &Words) -> Words {
    let split = |word: &String| {
        let is_inner = |at: usize| {
            word[..at].ends_with(char::is_alphanumeric) && word[at + 1..].starts_with(char::is_alphanumeric)
        };
        let is_acronym = word.matches('.').count() > 1 && word.ends_with('.');
        let spaced = word.char_indices().map(|(at, c)| match c {
            '.' if is_acronym => String::new(),
            '-' if is_inner(at) => " ".to_owned(),
            '\'' if is_inner(at) => " '".to_owned(),
            '.' | ',' | '-' => c.to_string(),
            _ if c.is_ascii_punctuation() => format!(" {c} "),
            _ => c.to_lowercase().collect(),
        });
        spaced.collect::<String>().split_whitespace().map(String::from).collect::<Words>()
    };
    words.iter().flat_map(split).collect()
}

#[derive(Clone, Default)]
struct Alignment {
    /// Places in the prediction and the reference, and the matcher.
    links: Vec<(usize, usize, usize)>,
    chunks: usize,
    distance: usize,
}

impl Alignment {
    fn with(&self, link @ (own, theirs, _): (usize, usize, usize)) -> Self {
        let goes_on = self.links.last().is_some_and(|(a, b, _)| (a + 1, b + 1) == (own, theirs));
        Self {
            links: [&self.links[..], &[link]].concat(),
            chunks: self.chunks + usize::from(!goes_on),
            distance: self.distance + own.abs_diff(theirs),
        }
    }

    /// The most matches, the most of them exact, then the fewest chunks and the least distance.
    fn rank(&self) -> impl Ord + use<> {
        let inexact: usize = self.links.iter().map(|(_, _, matcher)| matcher).sum();
        (std::cmp::Reverse(self.links.len()), inexact, self.chunks, self.distance)
    }
}

fn align(prediction: &Words, reference: &Words) -> Tally {
    let stemmer = Stemmer::create(Algorithm::English);
    let [own_stems, their_stems] =
        [prediction, reference].map(|words| words.iter().map(|it| stemmer.stem(it)).collect::<Vec<_>>());
    let mut beam = vec![Alignment::default()];
    for (theirs, word) in reference.iter().enumerate() {
        let mut grown = beam.clone();
        let mut places: Vec<usize> =
            (0..prediction.len()).filter(|own| own_stems[*own] == their_stems[theirs]).collect();
        places.sort_by_key(|own| own.abs_diff(theirs));
        for own in places.into_iter().take(MOST_PLACES) {
            let free = beam.iter().filter(|partial| partial.links.iter().all(|link| link.0 != own));
            grown.extend(free.map(|partial| partial.with((own, theirs, usize::from(prediction[own] != *word)))));
        }
        grown.sort_by_cached_key(Alignment::rank);
        grown.truncate(BEAM);
        beam = grown;
    }
    let is_function =
        |word: &String| FUNCTION_WORDS.split(' ').any(|known| known == word) || word == "'s" || word == "'t";
    let mut counts = Counts {
        words: [prediction, reference].map(|words| words.len() as f64),
        function_words: [prediction, reference].map(|words| words.iter().filter(|it| is_function(it)).count() as f64),
        chunks: beam[0].chunks as f64,
        ..Counts::default()
    };
    for &(own, theirs, matcher) in &beam[0].links {
        counts.matches[matcher][usize::from(is_function(&prediction[own]))][0] += 1.0;
        counts.matches[matcher][usize::from(is_function(&reference[theirs]))][1] += 1.0;
    }
    counts.tally()
}

/// With the first of the references that give the most.
pub fn native(case: &Case) -> Tally {
    let prediction = normalised(&case.prediction);
    let each = case.references.iter().map(|reference| align(&prediction, &normalised(reference)));
    each.min_by(|a, b| value(b).total_cmp(&value(a))).unwrap_or_default()
}
