//! Pictures that each have a text file beside them, `cat.txt` or `cat.jpg.txt`, with a caption to a line.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::text::{STAGE, Text};
use super::{Sink, entries, stem};
use crate::dataset::{Mode, Row, Split, split_hashtag};
use crate::error::Result;
use crate::jobs::Reporter;
use crate::{files, picture};

/// Also ends a loop of links.
const MAX_DEPTH: usize = 6;

#[derive(Default)]
struct Found {
    /// A picture and its sidecar, or one of them alone.
    pairs: Vec<(Option<PathBuf>, Option<PathBuf>)>,
}

impl Found {
    fn search(&mut self, folder: &Path, depth: usize, stop_at_first: bool, reporter: &Reporter) -> Result<()> {
        reporter.check()?;
        let (folders, files): (Vec<_>, Vec<_>) =
            entries(folder).unwrap_or_default().into_iter().partition(|path| path.is_dir());
        let texts = files.iter().filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("txt")));
        let mut texts: BTreeMap<_, _> = texts.map(|path| (stem(path), (path, false))).collect();
        for picture in files.iter().filter(|path| picture::named_as_picture(path)) {
            let key =
                [files::name(picture).to_lowercase(), stem(picture)].into_iter().find(|key| texts.contains_key(key));
            let text = key.and_then(|key| texts.get_mut(&key)).map(|(text, used)| {
                *used = true;
                text.clone()
            });
            self.pairs.push((Some(picture.clone()), text));
        }
        self.pairs.extend(texts.into_values().filter(|(_, used)| !used).map(|(text, _)| (None, Some(text.clone()))));
        for inner in folders.iter().filter(|_| depth < MAX_DEPTH) {
            if stop_at_first && self.has_pair() {
                break;
            }
            self.search(inner, depth + 1, stop_at_first, reporter)?;
        }
        Ok(())
    }

    fn has_pair(&self) -> bool {
        self.pairs.iter().any(|(picture, text)| picture.is_some() && text.is_some())
    }
}

pub fn are_in(folder: &Path, reporter: &Reporter) -> bool {
    let mut found = Found::default();
    found.search(folder, 0, true, reporter).is_ok() && found.has_pair()
}

pub fn read(folder: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    let mut found = Found::default();
    found.search(folder, 0, false, reporter)?;
    for (done, pair) in found.pairs.iter().enumerate() {
        reporter.step(STAGE, done, found.pairs.len())?;
        match pair {
            (Some(picture), Some(text)) => read_one(picture, text, folder, reporter, sink)?,
            (Some(picture), None) => sink(picture, 1, Err("there is no .txt file beside this picture".to_owned()))?,
            (None, Some(text)) => sink(text, 1, Err("there is no picture of this name".to_owned()))?,
            (None, None) => {}
        }
    }
    Ok(())
}

fn read_one(picture: &Path, text: &Path, root: &Path, reporter: &Reporter, sink: Sink) -> Result<()> {
    let mut lines = match Text::open(text, reporter) {
        Ok(text) => text.lines().peekable(),
        Err(error) => return sink(text, 1, Err(error.to_string())),
    };
    if lines.peek().is_none() {
        return sink(text, 1, Err("the file is empty".to_owned()));
    }
    let top = picture.strip_prefix(root).ok().and_then(|inside| inside.iter().next()?.to_str());
    let row = |line: String| {
        // "#1 dad" is a joke, not a hashtag.
        let tagged = line.trim_start().strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        let (hashtag, text) = split_hashtag(if tagged { Mode::Sarcasm } else { Mode::Humour }, &line);
        let split = top.and_then(Split::from_name).map(|split| split.name().to_owned());
        Row { hashtag, split, path: picture.to_owned(), ..Row::new(root, &files::name(picture), &text) }
    };
    lines.try_for_each(|(number, line)| sink(text, number, line.map(row)))
}
