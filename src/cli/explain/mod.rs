//! `punchline explain`, and the commands that explain many captions.

pub mod faithfulness;
pub mod words;

use std::ops::Range;
use std::sync::Arc;

use anyhow::bail;
use serde::Serialize;

use super::args::ExplainArgs;
use super::console::{Console, note, print, print_json};
use crate::dataset;
use crate::device::Device;
use crate::engine::{ModelChoice, Subject};
use crate::error::{Error, Result};
use crate::explain::figure::Figure;
use crate::explain::record::Record;
use crate::explain::{Explanation, Focus, Integral, Map, Probe, Text, overlay};
use crate::picture::{self, Picture};

const SHADES: [char; 5] = ['·', '░', '▒', '▓', '█'];

#[derive(Serialize)]
struct Output {
    #[serde(flatten)]
    record: Record,
    device: Device,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    each_token: Vec<OfToken>,
}

#[derive(Serialize)]
struct OfToken {
    map: Map,
    saliency: Vec<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    integral: Option<Integral>,
}

pub fn run(args: &ExplainArgs, choice: &ModelChoice, console: &mut Console) -> anyhow::Result<()> {
    let picture = Arc::new(Picture::open(&args.picture)?);
    args.out.iter().try_for_each(|path| picture::format_for(path).map(drop))?;
    args.figure.iter().try_for_each(|path| Figure::check_name(path))?;
    args.values.iter().try_for_each(|path| Record::check_name(path))?;
    for out in args.out.iter().chain(&args.figure) {
        if out.canonicalize().is_ok_and(|out| args.picture.canonicalize().is_ok_and(|source| source == out)) {
            bail!(Error::file(out, "this is the picture itself. Give the heatmap another name"));
        }
    }

    let caption = dataset::with_hashtag(args.tone.hashtag.as_deref(), &args.caption);
    let subject = Subject { target: args.target, picture: Arc::clone(&picture), mode: args.tone.mode(), caption };
    let provenance = subject.provenance(choice, &args.picture, args.instead_of.clone());
    let (settings, saliency, each_token) = (args.flags.settings(args.method(choice)), args.saliency, args.each_token);
    let (tokens, word) = (args.token.clone(), args.word.clone());
    let ((record, each_token), device) = console.probe(subject, move |probe, reporter| {
        settings.check(&probe.depths())?;
        let focus = focus(probe, tokens.clone(), word.as_deref(), provenance.instead_of.as_deref())?;
        let mut explanation = Explanation::new(probe, each_token, reporter)?;
        let record = explanation
            .answer(probe, reporter, |it| Record::new(it, provenance.clone(), settings, saliency, &focus))?;
        let of_token = |token: usize| {
            let focus = Focus { tokens: Some(token..token + 1), foil: None };
            explanation.answer(probe, reporter, |it| {
                Ok(OfToken {
                    map: it.map(settings, &focus)?,
                    saliency: it.saliency(saliency, &focus)?,
                    integral: it.integral(&focus).ok().cloned(),
                })
            })
        };
        let all = (0..record.tokens.len()).filter(|_| each_token).map(of_token).collect::<Result<Vec<_>>>()?;
        Ok((record, all))
    })?;

    record.map.emptiness().into_iter().for_each(|emptiness| note(format_args!("note: {emptiness}")));
    if let Some(integral) = record.integral.as_ref().filter(|integral| !integral.has_settled()) {
        note(format_args!(
            "note: the integral has not settled: its shares add up to {}, not {}",
            integral.sum, integral.change
        ));
    }
    if let Some(out) = &args.out {
        picture::save(&overlay::blend(picture.pixels.clone(), &record.map, overlay::DEFAULT_OPACITY), out)?;
    }
    for path in &args.figure {
        Figure::new(&picture.pixels, std::slice::from_ref(&record), overlay::DEFAULT_OPACITY).save(path)?;
    }
    args.values.iter().try_for_each(|path| record.save(path))?;
    if args.json { print_json(&Output { record, device, each_token }) } else { Ok(describe(&record)?) }
}

fn focus(probe: &dyn Probe, tokens: Option<Range<usize>>, word: Option<&str>, other: Option<&str>) -> Result<Focus> {
    let text = probe.text();
    let Some(tokens) = word.map(|word| find_word(text, word)).transpose()?.or(tokens) else {
        return Ok(Focus::default());
    };
    if tokens.end > text.tokens.len() {
        let last = text.tokens.len() - 1;
        return Err(Error::Input(format!(
            "there is no token {}: this caption's tokens run from 0 to {last}",
            tokens.end - 1
        )));
    }
    let Some(other) = other else { return Ok(Focus { tokens: Some(tokens), foil: None }) };
    // The other word takes this token's place, so it has a space before it unless this token is within a word.
    let own = &text.tokens[tokens.start];
    let space =
        if own.starts_with(char::is_alphanumeric) || other.starts_with(' ') || other.is_empty() { "" } else { " " };
    Ok(Focus { tokens: Some(tokens.start..tokens.start + 1), foil: Some(probe.token(&format!("{space}{other}"))?) })
}

/// Its tokens, without any that are only the punctuation around it.
fn find_word(text: &Text, wanted: &str) -> Result<Range<usize>> {
    let bare = |word: &str| word.trim_matches(|c: char| c.is_ascii_punctuation() || c.is_whitespace()).to_lowercase();
    let word = text.words().into_iter().find(|word| bare(&word.text) == bare(wanted));
    let word = word
        .filter(|word| !word.tokens.is_empty())
        .ok_or_else(|| Error::Input(format!("the caption has no word \"{wanted}\"")))?;
    let spelt: Vec<usize> = word.tokens.clone().filter(|token| !bare(&text.tokens[*token]).is_empty()).collect();
    Ok(spelt.first().zip(spelt.last()).map_or(word.tokens, |(first, last)| *first..last + 1))
}

fn describe(record: &Record) -> std::io::Result<()> {
    let (map, peak) = (&record.map, record.map.peak());
    print(format_args!("{}, from 0 to {peak:.2e}. {}", record.method.label(), record.method.meaning()))?;
    for row in map.values.chunks(map.width) {
        let shade = |value: &f32| SHADES[(value.max(0.0) / peak * (SHADES.len() - 1) as f32).round() as usize];
        // A character is about half as wide as it is tall.
        print(row.iter().flat_map(|value| [shade(value); 2]).collect::<String>())?;
    }
    record.logit.iter().try_for_each(|logit| print(format_args!("\nThe judge's logit is {logit:.3}.")))?;
    print(format_args!("\n{:>3} {:<24} {:>9} {:>9}", "", "token", "log-prob", "saliency"))?;
    for piece in &record.pieces {
        let cell = |values: &[f32], value: f32| {
            if piece.tokens.end <= values.len() { format!("{value:.3}") } else { String::new() }
        };
        let (logprob, saliency) = (piece.sum(&record.logprobs), piece.strongest(&record.saliency));
        let (logprob, saliency) = (cell(&record.logprobs, logprob), cell(&record.saliency, saliency));
        print(format_args!(
            "{:>3} {:<24} {logprob:>9} {saliency:>9}",
            piece.tokens.start,
            format!("\"{}\"", piece.text)
        ))?;
    }
    Ok(())
}
