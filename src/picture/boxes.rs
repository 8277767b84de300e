//! What an AVIF or HEIC file's boxes say about its main picture (ISO/IEC 23008-12).

/// Each box's kind and contents, as far as they are whole.
fn children(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (own, rest) = bytes.split_at_checked(number(bytes.get(..4)?) as usize)?;
        bytes = rest;
        Some((own.get(4..8)?, own.get(8..)?))
    })
}

fn child<'a>(bytes: &'a [u8], kind: &[u8]) -> Option<&'a [u8]> {
    children(bytes).find(|(own, _)| *own == kind).map(|(_, contents)| contents)
}

pub fn number(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |number, byte| number << 8 | u32::from(*byte))
}

/// Their kinds and contents, in the order in which they apply.
pub fn properties(file: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let meta = child(file, b"meta")?.get(4..)?;
    let (main, both) = (number(child(meta, b"pitm")?.get(4..)?), child(meta, b"iprp")?);
    let all: Vec<_> = children(child(both, b"ipco")?).collect();
    let (head, mut items) = child(both, b"ipma")?.split_at_checked(8)?;
    let (id_bytes, link_bytes) = (if head[0] == 0 { 2 } else { 4 }, 1 + usize::from(head[3] & 1));
    loop {
        let (id, count) = (number(items.get(..id_bytes)?), usize::from(*items.get(id_bytes)?));
        let (links, rest) = items[id_bytes + 1..].split_at_checked(count * link_bytes)?;
        if id == main {
            // The top bit marks a property as essential, and the rest count from 1.
            let places = links.chunks(link_bytes).map(|link| number(link) as usize % (1 << (8 * link_bytes - 1)));
            return Some(places.filter_map(|place| all.get(place.checked_sub(1)?).copied()).collect());
        }
        items = rest;
    }
}

pub fn size(file: &[u8]) -> Option<(u32, u32)> {
    let (_, extent) = properties(file)?.into_iter().find(|(kind, _)| kind == b"ispe")?;
    Some((number(extent.get(4..8)?), number(extent.get(8..12)?)))
}
