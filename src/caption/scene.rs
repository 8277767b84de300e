//! What a picture is believed to show, in words. The larger writer writes from it, and the joke book is searched by it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::words::stems;

/// A word that was nearly written counts for no more than this.
const MOST_FOR_A_GLIMPSE: f32 = 0.9;

/// The joke book's general words, each with those that imply it.
const BROADER: [(&str, &str); 8] = [
    (
        "person",
        "man men woman women boy girl child children kid toddler baby people lady guy teenager couple family friend \
         crowd someone player worker student rider cyclist surfer skier skateboarder snowboarder climber hiker runner \
         swimmer dancer singer officer soldier chef bride",
    ),
    ("child", "boy girl children kid toddler"),
    ("man", "men guy"),
    ("woman", "women lady"),
    ("group", "two three four five six several crowd people pair couple men women children family team"),
    ("dog", "puppy terrier retriever hound collie poodle spaniel pug bulldog beagle husky greyhound dachshund corgi"),
    ("cat", "kitten tabby"),
    ("bird", "owl eagle hawk parrot duck goose swan gull heron pigeon crow penguin hen rooster flamingo pelican finch"),
];

static IMPLIED: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    BROADER.iter().flat_map(|(broad, narrow)| stems(narrow).map(|narrow| (narrow, super::words::stem(broad)))).collect()
});

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scene {
    pub description: String,
    /// From 0 to 1, by stem.
    beliefs: BTreeMap<String, f32>,
}

impl Scene {
    pub fn described(description: &str) -> Self {
        Self::glimpsed(description, [])
    }

    /// `glimpses` are words that the model nearly wrote, each with its odds against the one that it did write.
    pub fn glimpsed(description: &str, glimpses: impl IntoIterator<Item = (String, f32)>) -> Self {
        let mut scene =
            Self { description: description.split_whitespace().collect::<Vec<_>>().join(" "), ..Self::default() };
        let doubtful =
            glimpses.into_iter().filter_map(|(word, odds)| Some((stems(&word).next()?, odds.min(MOST_FOR_A_GLIMPSE))));
        stems(description).map(|stem| (stem, 1.0)).chain(doubtful).for_each(|(stem, belief)| scene.raise(stem, belief));
        IMPLIED.iter().for_each(|(narrow, broad)| scene.raise(broad.clone(), scene.belief(narrow)));
        scene
    }

    fn raise(&mut self, stem: String, belief: f32) {
        if belief > self.belief(&stem) {
            self.beliefs.insert(stem, belief);
        }
    }

    pub fn belief(&self, stem: &str) -> f32 {
        self.beliefs.get(stem).copied().unwrap_or(0.0)
    }

    pub fn beliefs(&self) -> impl Iterator<Item = (&str, f32)> {
        self.beliefs.iter().map(|(stem, belief)| (stem.as_str(), *belief))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::caption::words::stem;

    #[test]
    fn a_scene_holds_its_words_what_they_imply_and_what_was_nearly_said() {
        let scene = Scene::glimpsed("Two PUPPIES  are running.", [("kitten".to_owned(), 0.4), ("run".to_owned(), 0.2)]);
        assert_eq!(scene.description, "Two PUPPIES are running.");
        let beliefs = ["puppy", "dog", "group", "runs", "cat", "person"].map(|word| scene.belief(&stem(word)));
        assert_eq!(beliefs, [1.0, 1.0, 1.0, 1.0, 0.4, 0.0]);
    }
}
