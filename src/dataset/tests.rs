use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::readers::Format;
use super::*;
use crate::jobs::Reporter;
use crate::library::{self, Library, StoredCaption};
use crate::picture::PictureId;

const PNG: &[u8] = include_bytes!("../../tests/fixtures/pictures/clean.png");
const JPEG: &[u8] = include_bytes!("../../tests/fixtures/pictures/progressive.JPEG");

/// A folder with the pictures and the other files named.
fn folder(pictures: &[&str], files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in pictures.iter().map(|name| (*name, JPEG)).chain(files.iter().copied()) {
        crate::files::write_atomically(&folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn open(path: impl AsRef<Path>) -> Result<DataSet, String> {
    DataSet::open(path.as_ref(), Purpose::Writing, &Reporter::silent()).map_err(|error| error.to_string())
}

/// Each caption as `picture|split|kind|score|answer`.
fn rows(set: &DataSet) -> Vec<String> {
    let row = |entry: &Entry, caption: &Caption| {
        let (name, split) = (crate::files::name(&entry.path), entry.split.map_or("", Split::name));
        let score = set.score(caption).map(|score| score.to_string()).unwrap_or_default();
        format!("{name}|{split}|{}|{score}|{}", caption.kind.name(), caption.answer)
    };
    set.pictures.iter().flat_map(|entry| entry.captions.iter().map(move |caption| row(entry, caption))).collect()
}

fn assert_skips(set: &DataSet, expected: &[(usize, &str)]) {
    let found = &set.skipped.listed;
    let fits = |(skip, (line, cause)): (&set::Skip, &(usize, &str))| skip.line == *line && skip.cause.contains(cause);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "{found:#?}");
    assert_eq!(set.skipped.rows, expected.len());
}

#[test]
fn hashtags_lose_their_sign_and_spaces() {
    assert_eq!(clean_hashtag(" #Monday morning ").as_deref(), Some("Mondaymorning"));
    assert_eq!(clean_hashtag(" # "), None);
}

#[test]
fn only_sarcasm_has_a_hashtag() {
    assert_eq!(split_hashtag(Mode::Sarcasm, " #fun So much."), (Some("fun".into()), "So much.".into()));
    assert_eq!(split_hashtag(Mode::Humour, "#1 dad"), (None, "#1 dad".into()));
    assert_eq!(split_hashtag(Mode::Sarcasm, "# no tag"), (None, "# no tag".into()));
}

#[test]
fn json_lines_as_windows_saves_them_read_like_clean_ones() {
    let table = "\u{feff}\r\n{\"Image\": \"a\\\\B.JPG\", \"TEXT\": \" Hi \", \"mode\": \"Sarcasm\", \"hashtag\": \"#x\", \"score\": 2.173}\r\n\r\n\
                 {\"file_name\": \"a/b.jpg\", \"caption\": \"A cat\", \"mode\": \"plain\", \"split\": \"Val\"}";
    let folder = folder(&["a/b.jpg"], &[("captions.jsonl", table.as_bytes()), ("other.csv", b"image,source")]);
    let set = open(&folder).unwrap();
    assert_eq!(rows(&set), ["b.jpg|valid|sarcasm|2.173|#x Hi", "b.jpg|valid|plain||A cat"]);
    assert_eq!((set.format, set.notes.len()), (Format::Table, 0));
}

#[test]
fn bad_rows_and_pictures_are_counted_and_listed_by_line() {
    let lines: [&[u8]; 11] = [
        b"My table",
        br#"{"image": "a.jpg"}"#,
        b"\xe9",
        br#"{"image": "a.jpg", "text": "b", "mode": "sad"}"#,
        br#"{"image": "a.jpg", "text": "b", "split": "spare"}"#,
        br#"{"image": "a.jpg", "text": "b", "score": "high"}"#,
        br#"{"image": "gone.jpg", "text": "b"}"#,
        br#"{"image": "gone.jpg", "text": "c"}"#,
        br#"{"image": "cut.png", "text": "b"}"#,
        br#"{"image": "empty.jpg", "text": "b"}"#,
        br#"{"image": "padded.jpg", "text": "Fine", "mode": "humor"}"#,
    ];
    let (table, padded) = (lines.join(&b'\n'), [JPEG, b"trailer"].concat());
    let files = [("t.jsonl", &table[..]), ("cut.png", &PNG[..500]), ("empty.jpg", b""), ("padded.jpg", &padded)];
    let set = open(folder(&["a.jpg"], &files)).unwrap();
    assert_eq!(rows(&set), ["padded.jpg||humour||Fine"]);
    let causes = [
        "JSON object",
        "no \"text\"",
        "UTF-8",
        "\"sad\"",
        "\"spare\"",
        "\"high\"",
        "gone.jpg: the picture is missing",
        "missing",
        "truncated",
        "empty",
    ];
    assert_skips(&set, &(1..).zip(causes).collect::<Vec<_>>());
    assert_eq!(set.skipped.summary(), "10 rows skipped: 6 bad rows, 1 missing picture, 2 broken pictures");
}

#[test]
fn a_sheet_reads_the_same_however_it_was_saved() {
    let clean = "image_id,caption,funny_score\n1,\"One, \"\"two\"\"\nthree\",\"1,234\"\n2,Café; yes,7\n";
    let semicolons = "Image ID;CAPTION; Funny Score \n1;\"One, \"\"two\"\"\nthree\";1,234\n2;\"Café; yes\";7";
    let tabs = "caption\timage_id\tvotes\t\n\"One, \"\"two\"\"\nthree\"\t1\t1 234\t\nCafé; yes\t2\t7\t\n";
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(tabs.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.to_owned(),
        clean.replace('\n', "\r"),
        format!("\u{feff}sep=;\n{semicolons}").replace('\n', "\r\n"),
        format!("Our captions,,\n\n,,\n{clean},,\n\nimage_id,caption,funny_score\n"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let set = open(folder(&["images/1.jpg", "images/2.PNG"], &[("oxford_hic_data.csv", &bytes)])).unwrap();
        assert_eq!(rows(&set), ["1.jpg||unstated|1234|One, \"two\" three", "2.PNG||unstated|7|Café; yes"]);
        assert_eq!((set.format, set.skipped.rows), (Format::Hic, 0));
    }
}

#[test]
fn a_sheet_s_bad_rows_have_the_lines_that_an_editor_shows() {
    let sheet = "Title\n\nimage,text\na.jpg,\"two\nlines\"\n\n\na.jpg,one, two\nb.jpg,\"x\ny\"\na.jpg,\na.jpg,\"open\na.jpg,lost\n";
    for text in [sheet.to_owned(), sheet.replace('\n', "\r\n")] {
        let set = open(folder(&["a.jpg"], &[("t.csv", text.as_bytes())])).unwrap();
        assert_eq!(rows(&set), ["a.jpg||unstated||two lines"]);
        assert_skips(&set, &[(8, "3 cells"), (9, "missing"), (11, "no \"text\""), (12, "never closed")]);
    }
}

#[test]
fn an_endless_row_is_refused() {
    for (name, start) in [("t.jsonl", "[[["), ("t.csv", "image,text\na.jpg,\"")] {
        let text = format!("{start}{}", "[".repeat(3_000_000));
        assert!(open(folder(&["a.jpg"], &[(name, text.as_bytes())])).err().unwrap().contains("limit of 1 MB"));
    }
}

#[test]
fn musg_s_files_are_read_with_all_their_faults() {
    let train = "['1', \"it 's , [ great ]\", fun]\r\n['2', 'don\\'t\\nstop ',\tnot\"]\r\n['3', 'cut off ,\tshort]\r\n\
                 [\"4\", \"labels\", 1, 1]\r\nnonsense\r\n['9', 'no picture', x]";
    let files: [(_, &[u8]); 4] = [
        ("train.txt", train.as_bytes()),
        ("valid1.txt", b"['1', 'again', fun]"),
        ("test1.txt", b"['5', 'garbled', a]"),
        ("test-restored.txt", b"['5', 'real', a]"),
    ];
    let pictures = ["images/1.jpg", "images/2.jpg", "images/3.jpg", "images/4.jpg", "images/5.jpg"];
    let set = open(folder(&pictures, &files)).unwrap();
    let expected = [
        "5.jpg|test|sarcasm||#a real",
        "1.jpg|valid|sarcasm||#fun it 's , [ great ]",
        "1.jpg|valid|sarcasm||#fun again",
        "2.jpg|train|sarcasm||#not don't stop",
        "3.jpg|train|sarcasm||#short cut off",
        "4.jpg|train|sarcasm||labels",
    ];
    assert_eq!(rows(&set), expected);
    assert_skips(&set, &[(5, "not of the form"), (6, "missing")]);
    assert!(set.notes[0].contains("test1.txt") && set.notes[1].contains("1 picture had rows in several splits"));
}

#[test]
fn coco_is_read_from_its_folder_or_one_of_its_files() {
    let json = |name: &str| {
        format!(
            r#"{{"annotations": [{{"image_id": 7, "caption": "A dog.\n"}}, {{"image_id": 8, "caption": "x"}}, {{"image_id": "7"}}],
                "images": [{{"id": 7, "file_name": "{name}"}}], "info": {{}}}}"#
        )
    };
    let (train, valid) = (json("a.jpg"), json("b.jpg"));
    let files = [
        ("annotations/captions_train2017.json", train.as_bytes()),
        ("annotations/captions_val2017.json", valid.as_bytes()),
        ("annotations/instances_val2017.json", b"{}"),
    ];
    let folder = folder(&["train2017/a.jpg", "val2017/b.jpg"], &files);
    assert_eq!(rows(&open(&folder).unwrap()), ["a.jpg|train|unstated||A dog.", "b.jpg|valid|unstated||A dog."]);
    let one = open(folder.path().join(files[1].0)).unwrap();
    assert_eq!(rows(&one), ["b.jpg||unstated||A dog."]);
    assert_skips(&one, &[(2, "not listed"), (3, "no caption")]);
    assert!(open(folder.path().join(files[2].0)).err().unwrap().contains("not COCO captions"));
}

#[test]
fn sidecars_give_a_caption_to_a_line() {
    let files: [(_, &[u8]); 6] = [
        ("a.TXT", b"\xef\xbb\xbf#1 dad\r\n\r\n#fun So much.\r\n"),
        ("test/B.jpg.txt", b"Hello"),
        ("empty.txt", b" \n"),
        ("orphan.txt", b"Alone"),
        ("._a.txt", b"\0"),
        ("prices.csv", b"a,b"),
    ];
    let set = open(folder(&["a.jpg", "test/b.JPG", "bare.jpg", "empty.jpg"], &files)).unwrap();
    assert_eq!(rows(&set), ["a.jpg||unstated||#1 dad", "a.jpg||sarcasm||#fun So much.", "b.JPG|test|unstated||Hello"]);
    assert_skips(&set, &[(1, "no .txt"), (1, "empty"), (1, "no picture")]);
    assert_eq!(set.skipped.listed[0].file, "bare.jpg");
}

#[cfg(target_os = "linux")]
#[test]
fn sidecars_find_their_pictures_by_names_that_are_not_utf_8() {
    use std::os::unix::ffi::OsStrExt;

    let home = folder(&[], &[]);
    let files: [(&[u8], &[u8]); 4] =
        [(b"\xe8.jpg", JPEG), (b"\xe8.txt", b"Grave"), (b"\xe9.jpg", JPEG), (b"\xe9.jpg.txt", b"Acute")];
    for (name, bytes) in files {
        std::fs::write(home.path().join(std::ffi::OsStr::from_bytes(name)), bytes).unwrap();
    }
    let mut found = rows(&open(&home).unwrap());
    found.sort();
    assert_eq!(found, ["%E8.jpg||unstated||Grave", "%E9.jpg||unstated||Acute"]);
}

#[test]
fn stars_are_read_unless_their_picture_has_changed() {
    let home = folder(&["a.jpg", "replaced.jpg"], &[]);
    let (mut library, file) = (Library::open(home.path()).unwrap(), home.path().join(library::FILE_NAME));
    assert!(open(&file).err().unwrap().contains("no caption has a star"));
    for (name, bytes, first) in [("a.jpg", JPEG, 0), ("replaced.jpg", PNG, 2)] {
        let caption = |place: u32| StoredCaption {
            copied: false,
            dismissed: false,
            id: (first + place).into(),
            mode: "sarcasm".into(),
            hashtag: Some("x".into()),
            text: format!("Caption {place}"),
            source: "quick".into(),
            rank_score: None,
            seed: None,
            starred: place == 1,
            created_ms: first.into(),
            place,
        };
        library.remember_picture(&PictureId::of(bytes), &home.path().join(name), (1, 1)).unwrap();
        library.save_captions(&PictureId::of(bytes), &[caption(0), caption(1)]).unwrap();
    }
    let set = open(&file).unwrap();
    assert_eq!(rows(&set), ["a.jpg||sarcasm||#x Caption 1"]);
    assert_skips(&set, &[(2, "no longer the picture")]);
}

#[test]
fn a_picture_is_in_one_split_however_it_is_spelt() {
    let sheet = b"image,text,split\na.jpg,One,train\nimages/../images/a.jpg,Two,test\nimages/A.jpg,Three,";
    let stats = Stats::of(&open(folder(&["images/a.jpg"], &[("t.csv", sheet)])).unwrap());
    assert_eq!(stats.splits.into_iter().collect::<Vec<_>>(), [("test", Counts { pictures: 1, captions: 3 })]);
}

#[test]
fn a_set_with_nothing_usable_says_why() {
    let files: [(_, &[u8]); 4] = [
        ("a/t.csv", b"image,text\ngone.jpg,Hi"),
        ("a/u.csv", b"image,text\n"),
        ("b/t.csv", b"a.jpg,Hi"),
        ("c/t.xlsx", b"PK"),
    ];
    let folder = folder(&["d/a.jpg"], &files);
    fs::create_dir(folder.path().join("e")).unwrap();
    for (path, cause) in [
        ("a", "several tables here (t.csv, u.csv)"),
        ("a/t.csv", "t.csv, line 2: gone.jpg: the picture is missing"),
        ("a/u.csv", "it has no rows"),
        ("b", "no header row"),
        ("c/t.xlsx", "Save the table as .csv"),
        ("d", "Put a .txt file"),
        ("d/a.jpg", "one picture"),
        ("e", "no captions"),
    ] {
        let refusal = open(folder.path().join(path)).err().unwrap();
        assert!(refusal.contains(cause), "{path}: {refusal}");
    }
}
