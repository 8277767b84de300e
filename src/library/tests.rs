use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use super::*;

fn caption(id: i64) -> StoredCaption {
    StoredCaption {
        id,
        mode: "sarcasm".into(),
        hashtag: Some("café".into()),
        text: "Robert'); DROP TABLE captions; --".into(),
        source: "quick".into(),
        rank_score: Some(-1.25),
        seed: Some(u64::MAX),
        starred: true,
        copied: true,
        dismissed: false,
        created_ms: id,
        place: 0,
    }
}

fn with_picture(folder: &Path) -> (Library, PictureId) {
    let (library, picture) = (Library::open(folder).unwrap(), PictureId::of(b"picture"));
    library.remember_picture(&picture, Path::new("/photos/a.jpg"), (3, 2)).unwrap();
    (library, picture)
}

#[test]
fn reactions_are_graded_and_stars_carry_their_picture_s_description() {
    let folder = tempfile::tempdir().unwrap();
    let (mut library, picture) = with_picture(folder.path());
    let plain = |id| StoredCaption { starred: false, copied: false, ..caption(id) };
    let captions = [
        caption(1),
        StoredCaption { copied: true, ..plain(2) },
        StoredCaption { source: "typed".into(), ..plain(3) },
        plain(4),
        StoredCaption { dismissed: true, ..caption(5) },
        StoredCaption { mode: "humour".into(), ..plain(6) },
    ];
    library.save_captions(&picture, &captions).unwrap();
    let found = reactions(&folder.path().join(FILE_NAME)).unwrap();
    assert_eq!(found.iter().map(|one| one.liking).collect::<Vec<_>>(), [3, 2, 2, 1, 0]);

    library.save_description(&picture, "A cat", false).unwrap();
    assert_eq!(library.correction(&picture).unwrap(), None);
    library.save_description(&picture, "A lynx", true).unwrap();
    assert_eq!(library.correction(&picture).unwrap().unwrap(), "A lynx");
    assert!(matches!(&library.stars().unwrap()[..], [star] if star.description.as_deref() == Some("A lynx")));
}

#[test]
fn everything_is_there_after_reopening() {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = vec![PathBuf::from("/photos/猫.jpg"), PathBuf::from("/closed.jpg")];
    if cfg!(unix) {
        paths.push(path_of(b"/not-utf8-\xff.jpg".to_vec()));
    }
    let settings = Map::from_iter([("count".to_owned(), json!(9))]);
    let (mut library, picture) = with_picture(folder.path());
    library.save_captions(&picture, &[caption(1), caption(2), caption(3)]).unwrap();
    library.delete_captions(&[2]).unwrap();
    library.add_to_filmstrip(&paths).unwrap();
    library.add_to_filmstrip(&paths[..1]).unwrap();
    library.remove_from_filmstrip(&[paths.remove(1)]).unwrap();
    library.save_settings(&settings).unwrap();
    drop(library);

    let (library, _) = with_picture(folder.path());
    assert_eq!(library.captions(&picture).unwrap(), [caption(3), caption(1)]);
    assert_eq!(library.filmstrip().unwrap(), paths);
    assert_eq!(library.settings().unwrap(), settings);
}

#[test]
fn a_newer_or_damaged_library_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE_NAME);
    let refused_with = |cause: &str| {
        let before = std::fs::read(&path).unwrap();
        let message = Library::open(folder.path()).err().unwrap().to_string();
        assert!(message.contains(FILE_NAME) && message.contains(cause), "{message}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    };
    Library::open(folder.path()).unwrap().connection.pragma_update(None, "user_version", 99).unwrap();
    refused_with("newer Punchline");
    std::fs::write(&path, "someone's notes, not a database at all").unwrap();
    refused_with("not a database");
}

/// Runs itself as a child process, which saves pairs of captions until it is killed.
#[test]
fn every_save_that_returned_survives_a_kill() {
    const CHILD: &str = "PUNCHLINE_TEST_LIBRARY";
    if let Some(folder) = std::env::var_os(CHILD) {
        let (mut library, picture) = with_picture(Path::new(&folder));
        for pair in 1..10_000 {
            library.save_captions(&picture, &[caption(2 * pair), caption(2 * pair + 1)]).unwrap();
            println!("saved");
        }
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["every_save_that_returned_survives_a_kill", "--nocapture"])
        .env(CHILD, folder.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut saves =
        BufReader::new(child.stdout.take().unwrap()).lines().filter(|line| line.as_ref().unwrap().ends_with("saved"));
    saves.nth(9).unwrap().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    let saved = 10 + saves.count();

    let (library, picture) = with_picture(folder.path());
    let found = library.captions(&picture).unwrap().len();
    assert!(found == 2 * saved || found == 2 * saved + 2, "{found} captions after {saved} saves");
}
