//! FastText (Bojanowski et al., 2017): its n-grams, and the user's file of vectors. Those run to gigabytes, so only
//! the words are held, and a vector is read when it is needed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::{At, Error, Result};
use crate::jobs::Reporter;

const MAGIC: u32 = 793_712_314;
const MAX_WIDTH: usize = 4096;
const MAX_LINE_BYTES: u64 = 200_000;
const WORDS_PER_REPORT: usize = 50_000;

/// FNV-1a, but that FastText takes each byte as signed.
pub fn hash(bytes: &[u8]) -> u32 {
    let mix = |hash: u32, byte: &u8| (hash ^ i32::from(byte.cast_signed()).cast_unsigned()).wrapping_mul(16_777_619);
    bytes.iter().fold(2_166_136_261, mix)
}

/// Of the word between `<` and `>`. Neither sign alone is an n-gram.
pub fn ngram_hashes(word: &str, [least, most]: [usize; 2]) -> Vec<u32> {
    let marked: Vec<char> = format!("<{word}>").chars().collect();
    let of_length = |length: usize| {
        let within = if length == 1 { &marked[1..marked.len() - 1] } else { &marked[..] };
        within.windows(length).map(|gram| hash(String::from_iter(gram).as_bytes()))
    };
    (least.max(1)..=most.min(marked.len())).flat_map(of_length).collect()
}

/// Of a `.bin` file.
struct Matrix {
    start: u64,
    /// The n-grams' rows come after this many.
    words: u64,
    buckets: u32,
    lengths: [usize; 2],
}

pub struct Vectors {
    path: PathBuf,
    file: RefCell<BufReader<File>>,
    width: usize,
    /// Each word's row of the matrix, or else where its line starts.
    places: HashMap<String, u64>,
    matrix: Option<Matrix>,
}

fn invalid(cause: &str) -> io::Error {
    io::Error::other(format!("these are not FastText's vectors ({cause}). Unpack a .bin or .vec file, and name that"))
}

fn numbers<const N: usize>(file: &mut impl Read) -> io::Result<[u32; N]> {
    let mut bytes = [[0; 4]; N];
    file.read_exact(bytes.as_flattened_mut()).map_err(|_| invalid("the file ends too soon"))?;
    Ok(bytes.map(u32::from_le_bytes))
}

fn until(file: &mut impl BufRead, end: u8) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_LINE_BYTES).read_until(end, &mut bytes).map(|_| bytes)
}

impl Vectors {
    pub fn open(path: &Path, reporter: &Reporter) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).at(path)?);
        let is_binary = file.fill_buf().at(path)?.starts_with(&MAGIC.to_le_bytes());
        let mut vectors = Self { path: path.into(), file: file.into(), width: 0, places: HashMap::new(), matrix: None };
        let report = |done: usize, all: usize| match done % WORDS_PER_REPORT {
            0 => reporter.step("Reading the FastText file", done, all).map_err(io::Error::other),
            _ => Ok(()),
        };
        let read = if is_binary { vectors.index_binary(report) } else { vectors.index_text(report) };
        reporter.check()?;
        read.at(path)?;
        let fits = (1..=MAX_WIDTH).contains(&vectors.width) && !vectors.places.is_empty();
        fits.then_some(vectors).ok_or_else(|| Error::file(path, invalid("it has no words, or an impossible width")))
    }

    fn index_binary(&mut self, report: impl Fn(usize, usize) -> io::Result<()>) -> io::Result<()> {
        let file = self.file.get_mut();
        let [_, _, width, _, _, _, _, _, _, _, buckets, least, most, _, _, _] = numbers(file)?;
        let [entries, words, _, _, _, _, pruned] = numbers(file)?;
        for row in 0..entries {
            report(row as usize, entries as usize)?;
            let mut word = until(file, 0)?;
            word.pop().ok_or_else(|| invalid("the file ends too soon"))?;
            // Its count, and whether it is a label.
            file.seek_relative(9)?;
            self.places.extend((row < words).then(|| (String::from_utf8_lossy(&word).into_owned(), row.into())));
        }
        // A flag and the matrix's two sizes come before it.
        let start = file.stream_position()? + 17;
        let rows = u64::from(words) + u64::from(buckets);
        let is_cut = file.get_ref().metadata()?.len() < start.saturating_add(rows.saturating_mul(4 * u64::from(width)));
        if pruned != u32::MAX || file.fill_buf()?.first() != Some(&0) || is_cut {
            return Err(invalid("it is quantised or cut short"));
        }
        self.width = width as usize;
        self.matrix = Some(Matrix { start, words: words.into(), buckets, lengths: [least as usize, most as usize] });
        Ok(())
    }

    fn index_text(&mut self, report: impl Fn(usize, usize) -> io::Result<()>) -> io::Result<()> {
        let file = self.file.get_mut();
        let header = until(file, b'\n')?;
        let sizes = String::from_utf8_lossy(&header);
        let sizes: Vec<_> = sizes.trim_start_matches('\u{feff}').split_whitespace().map(str::parse::<usize>).collect();
        let [Ok(count), Ok(width)] = sizes[..] else { return Err(invalid("its first line is not two numbers")) };
        let mut at = header.len() as u64;
        loop {
            report(self.places.len(), count)?;
            let line = until(file, b'\n')?;
            if line.is_empty() {
                self.width = width;
                return Ok(());
            }
            if let Some(space) = line.iter().position(|byte| *byte == b' ') {
                self.places.entry(String::from_utf8_lossy(&line[..space]).into_owned()).or_insert(at + space as u64);
            }
            at += line.len() as u64;
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// A `.bin` file gives any word the mean of its n-grams' rows and its own. A `.vec` file gives zeros for one that it lacks.
    pub fn of(&self, word: &str) -> Result<Vec<f32>> {
        let vector = self.read(word).at(&self.path)?;
        let is_sound = vector.len() == self.width && vector.iter().all(|value| value.is_finite());
        is_sound
            .then_some(vector)
            .ok_or_else(|| Error::file(&self.path, format!("the vector of \"{word}\" is damaged")))
    }

    fn read(&self, word: &str) -> io::Result<Vec<f32>> {
        let (file, own) = (&mut *self.file.borrow_mut(), self.places.get(word).copied());
        let mut mean = vec![0.0; self.width];
        let Some(Matrix { start, words, buckets, lengths }) = self.matrix else {
            let Some(at) = own else { return Ok(mean) };
            let line = file.seek(SeekFrom::Start(at)).and_then(|_| until(file, b'\n'))?;
            return Ok(String::from_utf8_lossy(&line).split_whitespace().map_while(|it| it.parse().ok()).collect());
        };
        let ngrams = ngram_hashes(word, lengths).into_iter().filter_map(|hash| hash.checked_rem(buckets));
        let rows: Vec<u64> = ngrams.map(|bucket| words + u64::from(bucket)).chain(own).collect();
        for row in &rows {
            file.seek(SeekFrom::Start(start + row * 4 * self.width as u64))?;
            for value in &mut mean {
                *value += f32::from_bits(numbers::<1>(file)?[0]) / rows.len() as f32;
            }
        }
        Ok(mean)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::nn::tests::error;

    fn fixture(name: &str) -> PathBuf {
        crate::files::in_project("tests/fixtures/tiny/fasttext").join(name)
    }

    #[test]
    fn vectors_are_gensim_s_for_known_and_unknown_words() {
        let expected: HashMap<String, Vec<f32>> =
            serde_json::from_reader(File::open(fixture("expected.json")).unwrap()).unwrap();
        let [binary, text] =
            ["words.bin", "words.vec"].map(|name| Vectors::open(&fixture(name), &Reporter::silent()).unwrap());
        assert!(expected.len() > 3);
        expected.iter().for_each(|(word, vector)| assert!(error(&binary.of(word).unwrap(), vector) < 1e-5, "{word}"));
        assert!(error(&text.of("café").unwrap(), &expected["café"]) < 1e-4);
        assert_eq!(text.of("cafés").unwrap(), [0.0; 6]);
    }

    #[test]
    fn a_cut_or_foreign_file_is_refused() {
        let (folder, whole) = (tempfile::tempdir().unwrap(), std::fs::read(fixture("words.bin")).unwrap());
        let path = folder.path().join("words.bin");
        for bytes in
            [&whole[..3], &whole[..40], &whole[..100], &whole[..whole.len() / 2], b"\x1f\x8b gzip", b"3 0\na \n"]
        {
            std::fs::write(&path, bytes).unwrap();
            let refusal = Vectors::open(&path, &Reporter::silent()).err().unwrap().to_string();
            assert!(refusal.contains("not FastText's vectors"), "{refusal}");
        }
        for name in ["words.bin", "words.vec"] {
            let read = |path: &Path| Vectors::open(path, &Reporter::silent())?.of("café");
            crate::mutations::copy_survives(&format!("tests/fixtures/tiny/fasttext/{name}"), read);
        }
    }
}
