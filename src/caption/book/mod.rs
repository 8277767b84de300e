//! The joke book: lines that were written for other pictures, and how well each would fit this one.
//! `models/book/README.md` describes the file.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::Scene;
use super::words::{stem, stems};
use crate::dataset::{self, Mode};
use crate::library::Star;

/// The grade of a line that the user has starred, which is the highest.
const STARRED: f32 = 3.0;
/// Needs of a starred line.
const MOST_GUESSED: usize = 3;
/// A line's first need is its subject, which the picture must show with at least this belief.
const LEAST_SUBJECT: f32 = 0.3;

static BUILT_IN: LazyLock<Book> = LazyLock::new(|| Book::parse(include_str!("../../../models/book/book.jsonl")));

#[derive(Deserialize)]
struct StoredPage {
    description: String,
    lines: Vec<StoredLine>,
}

#[derive(Deserialize)]
struct StoredLine {
    mode: Mode,
    text: String,
    grade: f32,
    needs: String,
}

struct Line {
    mode: Mode,
    /// With its hashtag.
    answer: String,
    grade: f32,
    /// What a picture must show: one stem from each list.
    needs: Vec<Vec<String>>,
}

/// One picture's lines.
struct Page {
    scene: Scene,
    lines: Vec<Line>,
}

/// How a line of the book suits a scene, by words alone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fit {
    /// From 1 to 3, on its own picture.
    pub grade: f32,
    /// The cosine between the two pictures' descriptions.
    pub nearness: f32,
    /// How many of its needs the scene lacks, with doubtful ones counted in part.
    pub unmet: f32,
    /// The rarity of the needs that it meets. A joke about a trombone suits a trombone better than one about a man does.
    pub rarity: f32,
}

impl Fit {
    /// Chooses the few lines that are worth the model's time.
    fn promise(self) -> f32 {
        0.7 * self.grade + 4.0 * self.nearness - 2.0 * self.unmet + 0.1 * self.rarity
    }
}

pub struct Book {
    pages: Vec<Page>,
    /// On how many pages each stem is.
    spread: HashMap<String, f32>,
}

impl Book {
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// A test sees to it that no line of the built-in book is lost here.
    fn parse(text: &str) -> Self {
        let line = |StoredLine { mode, text, grade, needs }| {
            let needs = needs.split(',').map(|need| need.trim().split('|').map(stem).collect()).collect();
            Line { mode, answer: text, grade, needs }
        };
        let page = |StoredPage { description, lines }| Page {
            scene: Scene::described(&description),
            lines: lines.into_iter().map(line).collect(),
        };
        let pages: Vec<Page> = text.lines().filter_map(|row| serde_json::from_str(row).ok()).map(page).collect();
        let mut spread = HashMap::new();
        for (stem, _) in pages.iter().flat_map(|page| page.scene.beliefs()) {
            *spread.entry(stem.to_owned()).or_default() += 1.0;
        }
        Self { pages, spread }
    }

    /// The `count` most promising lines that are `wanted`, from the book and the user's `stars`.
    pub fn find<'a>(
        &self,
        scene: &Scene,
        mode: Mode,
        stars: impl Iterator<Item = &'a Star>,
        count: usize,
        wanted: impl Fn(&str) -> bool,
    ) -> Vec<(String, Fit)> {
        let (starred, mut found): (Vec<Page>, _) = (stars.filter_map(|star| self.page_for(star)).collect(), Vec::new());
        let shows = |need: &Vec<String>| need.iter().any(|stem| scene.belief(stem) >= LEAST_SUBJECT);
        for page in starred.iter().chain(&self.pages) {
            let suits =
                |line: &&Line| line.mode == mode && line.needs.first().is_some_and(shows) && wanted(&line.answer);
            found.extend(page.lines.iter().filter(suits).map(|line| (&line.answer, self.fit(scene, page, line))));
        }
        found.sort_by(|(_, a), (_, b)| b.promise().total_cmp(&a.promise()));
        let mut seen = HashSet::new();
        let distinct = found.into_iter().filter(|(answer, _)| seen.insert(*answer));
        distinct.take(count).map(|(answer, fit)| (answer.clone(), fit)).collect()
    }

    /// Nobody has said what a starred line needs. It is taken to be whatever it names of its picture, or
    /// else the rarest things in that.
    fn page_for(&self, star: &Star) -> Option<Page> {
        let description = star.description.as_deref()?;
        let (mut shown, said): (Vec<_>, HashSet<_>) = (stems(description).collect(), stems(&star.text).collect());
        shown.sort_by(|a, b| self.rarity(b).total_cmp(&self.rarity(a)));
        let names_any = shown.iter().any(|stem| said.contains(stem));
        shown.retain(|stem| !names_any || said.contains(stem));
        let needs = shown.into_iter().take(MOST_GUESSED).map(|stem| vec![stem]).collect();
        let answer = dataset::with_hashtag(star.hashtag.as_deref(), &star.text);
        let line = Line { mode: Mode::from_name(&star.mode)?, answer, grade: STARRED, needs };
        Some(Page { scene: Scene::described(description), lines: vec![line] })
    }

    /// The fit of a caption that is in the book.
    pub fn look_up(&self, scene: &Scene, mode: Mode, answer: &str) -> Option<Fit> {
        let lines = self.pages.iter().flat_map(|page| page.lines.iter().map(move |line| (page, line)));
        let same = lines.filter(|(_, line)| line.mode == mode && line.answer == answer);
        same.map(|(page, line)| self.fit(scene, page, line)).max_by(|a, b| a.promise().total_cmp(&b.promise()))
    }

    fn fit(&self, scene: &Scene, page: &Page, line: &Line) -> Fit {
        let mut fit = Fit { grade: line.grade, nearness: self.nearness(scene, &page.scene), ..Fit::default() };
        for need in &line.needs {
            let beliefs = need.iter().map(|stem| (scene.belief(stem), stem));
            let Some((belief, stem)) = beliefs.max_by(|a, b| a.0.total_cmp(&b.0)) else { continue };
            fit.unmet += 1.0 - belief;
            fit.rarity += belief * self.rarity(stem);
        }
        fit
    }

    /// Inverse document frequency.
    fn rarity(&self, stem: &str) -> f32 {
        ((self.pages.len() as f32 + 1.0) / (self.spread.get(stem).unwrap_or(&0.0) + 1.0)).ln()
    }

    fn nearness(&self, own: &Scene, other: &Scene) -> f32 {
        let product = |a: &Scene, b: &Scene| -> f32 {
            a.beliefs().map(|(stem, belief)| belief * b.belief(stem) * self.rarity(stem).powi(2)).sum()
        };
        product(other, own) / (product(own, own) * product(other, other)).sqrt().max(f32::MIN_POSITIVE)
    }
}

#[cfg(test)]
mod tests;
