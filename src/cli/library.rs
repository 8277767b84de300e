//! `punchline library`.

use serde_json::json;

use super::args::{LibraryAction, LibraryArgs};
use super::console::{print, print_json};
use crate::files;
use crate::library::{Hit, Library, Search};

pub fn run(args: LibraryArgs) -> anyhow::Result<()> {
    let home = files::data_folder();
    let library = Library::open(&home)?;
    match args.action {
        LibraryAction::Search { words, starred } => {
            for Hit { path, caption, .. } in library.search(&Search { words: words.join(" "), starred })? {
                if args.json {
                    print_json(&json!({
                        "image": path.to_string_lossy(), "text": caption.text, "mode": caption.mode,
                        "hashtag": caption.hashtag, "source": caption.source, "starred": caption.starred,
                    }))?;
                } else {
                    print(format_args!(
                        "{} {}  ({})",
                        if caption.starred { "*" } else { " " },
                        caption.answer(),
                        path.display()
                    ))?;
                }
            }
        }
        LibraryAction::Backup { folder } => {
            let made = library.back_up(&home, &folder)?;
            if args.json { print_json(&json!({ "path": made.to_string_lossy() }))? } else { print(made.display())? }
        }
    }
    Ok(())
}
