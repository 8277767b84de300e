//! The curated set: a new folder, which is there whole or not at all.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::Review;
use crate::dataset::{DataSet, Kind};
use crate::error::{At, Error, Result};
use crate::files;
use crate::jobs::Reporter;
use crate::picture::PictureId;

/// Fails if a new set at `out` would replace anything, or become part of the old one.
pub fn check_place(set: &DataSet, out: &Path) -> Result<()> {
    if out.symlink_metadata().is_ok() {
        return Err(Error::file(out, "this exists already. Curation writes a new folder, so give another name"));
    }
    let around = std::path::absolute(out).at(out)?.ancestors().find_map(|folder| folder.canonicalize().ok());
    if around.zip(set.path.canonicalize().ok()).is_some_and(|(around, old)| around.starts_with(old)) {
        return Err(Error::file(out, "this is within the old set. Choose a place outside it"));
    }
    Ok(())
}

struct Lines(BufWriter<File>);

impl Lines {
    fn create(path: &Path) -> std::io::Result<Self> {
        File::create_new(path).map(|file| Self(BufWriter::new(file)))
    }

    fn add(&mut self, mut row: Value) -> std::io::Result<()> {
        row.as_object_mut().into_iter().for_each(|cells| cells.retain(|_, cell| !cell.is_null()));
        writeln!(self.0, "{row}")
    }

    fn finish(self) -> std::io::Result<()> {
        self.0.into_inner()?.sync_all()
    }
}

impl Review {
    pub fn write(&self, out: &Path, reporter: &Reporter) -> Result<()> {
        check_place(&self.set, out)?;
        if self.summary.kept.captions == 0 {
            return Err(Error::Input("the filters leave no caption, so there is no set to write".to_owned()));
        }
        let record = json!({
            "source": self.set.path.to_string_lossy(),
            "rules": self.rules,
            "classifier": self.rules.classifier.as_deref().map(Path::to_string_lossy),
            "summary": self.summary,
        });
        files::make_folder_atomically(out, |draft| {
            fs::create_dir(draft.join("images")).at(out)?;
            self.fill(draft, out, reporter)?;
            files::write_atomically(&draft.join("curation.json"), format!("{record:#}\n").as_bytes())?;
            check_place(&self.set, out)
        })
    }

    /// Copies of one file become one picture, in the strictest of their splits.
    fn fill(&self, draft: &Path, out: &Path, reporter: &Reporter) -> Result<()> {
        let [kept, removed] = ["captions.jsonl", "removed.jsonl"].map(|name| Lines::create(&draft.join(name)).at(out));
        let (mut kept, mut removed, set) = (kept?, removed?, &self.set);
        let whole = || set.pictures.iter().zip(&self.pictures).filter_map(|(entry, own)| Some((entry, own.as_ref()?)));
        let mut splits = HashMap::<&PictureId, _>::new();
        whole().for_each(|(entry, (id, _))| {
            _ = splits.entry(id).and_modify(|split| *split = entry.split.max(*split)).or_insert(entry.split)
        });

        let (mut names, mut taken) = (HashMap::<&PictureId, String>::new(), HashSet::new());
        for (place, (entry, (id, verdicts))) in whole().enumerate() {
            reporter.step("Writing the new set", place, set.pictures.len())?;
            if !names.contains_key(id) && verdicts.iter().any(|verdict| verdict.is_kept) {
                let own = files::name(&entry.path).trim().replace('\\', "-");
                // Some disks take two names for one if they differ only in letter case.
                let name = if taken.insert(own.to_lowercase()) { own } else { format!("{:.12}-{own}", id.as_str()) };
                let bytes = fs::read(&entry.path).at(&entry.path)?;
                if PictureId::of(&bytes) != *id {
                    return Err(Error::file(
                        &entry.path,
                        "it has changed since the filters looked at it. Run them again",
                    ));
                }
                fs::write(draft.join("images").join(&name), bytes).at(out)?;
                names.insert(id, format!("images/{name}"));
            }
            for (caption, verdict) in entry.captions.iter().zip(verdicts) {
                let (hashtag, text) = match self.rules.clean(caption) {
                    (hashtag, text, _) if verdict.is_kept => (hashtag, text),
                    _ => caption.parts(),
                };
                let mut row = json!({
                    "text": text,
                    "hashtag": hashtag,
                    "mode": (caption.kind != Kind::Unstated).then(|| caption.kind.name()),
                    "split": splits[id],
                    // By way of its shortest spelling, or 0.1 would become 0.10000000149.
                    "score": set.score(caption).and_then(|score| score.to_string().parse::<f64>().ok()),
                    "system": set.system(caption),
                });
                if verdict.is_kept {
                    row["image"] = json!(names[id]);
                } else {
                    (row["image"], row["filters"]) =
                        (json!(entry.path.to_string_lossy()), json!(verdict.marks.iter().collect::<Vec<_>>()));
                }
                if verdict.is_kept { &mut kept } else { &mut removed }.add(row).at(out)?;
            }
        }
        kept.finish().and_then(|()| removed.finish()).at(out)
    }
}
