//! HEIC, through a decoder that the system has. Those that could be built in are under the AGPL or patents.

use std::fs;
use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::boxes;
use super::decode::{Refusal, check_size};

const PATIENCE: Duration = Duration::from_secs(120);
/// libheif's new and old names, macOS's own tool, and ImageMagick. They see only names of ours.
const DECODERS: [(&str, &[&str]); 4] = [
    ("heif-dec", &["in.heic", "out.png"]),
    ("heif-convert", &["in.heic", "out.png"]),
    ("sips", &["-s", "format", "png", "in.heic", "--out", "out.png"]),
    ("magick", &["heic:in.heic[0]", "out.png"]),
];

pub fn to_png(bytes: &[u8]) -> Result<Vec<u8>, Refusal> {
    let (width, height) = boxes::size(bytes).ok_or_else(|| Refusal::Heic("its header is damaged".to_owned()))?;
    check_size(width, height)?;
    let failure = |error: std::io::Error| Refusal::Heic(error.to_string());
    let (folder, mut cause) = (tempfile::tempdir().map_err(failure)?, "this computer has no decoder".to_owned());
    fs::write(folder.path().join("in.heic"), bytes).map_err(failure)?;
    for (program, arguments) in DECODERS {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut child, started) = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            spawned => (spawned.map_err(failure)?, Instant::now()),
        };
        while child.try_wait().map_err(failure)?.is_none() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = child.kill().and_then(|()| child.wait()).map_err(failure)?;
        // libheif numbers the pictures of a file that has several.
        match ["out.png", "out-1.png"].iter().find_map(|name| fs::read(folder.path().join(name)).ok()) {
            Some(png) if status.success() => return Ok(png),
            _ => cause = format!("{program} could not decode it"),
        }
    }
    Err(Refusal::Heic(cause))
}
