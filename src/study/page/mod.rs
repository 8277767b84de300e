//! A pack as one web page, which needs nothing from the network.

use super::exchange::Pack;

pub fn render(pack: &Pack) -> serde_json::Result<String> {
    let protocol = &pack.booklet.protocol;
    let extras = serde_json::json!({ "legend": protocol.legend(), "usual_seconds": protocol.usual_seconds() });
    // With no "<" in it, no text can end the element that holds it.
    let data = serde_json::to_string(&(pack, extras))?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        data = data,
        script = concat!(include_str!("answers.js"), include_str!("rating.js"), include_str!("screen.js")),
    ))
}
