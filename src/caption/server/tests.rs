use super::mock::{JOKES, Mock, Reply, SCENE, failing, saying, usual};
use super::*;
use crate::caption::scripted::{DESCRIPTION, Script};
use crate::caption::tests::{cat, noting};
use crate::caption::{self, Request, Steering};

fn request() -> Request {
    Request { writer: Writer::Server, count: 4, candidates: 8, ..Request::default() }
}

fn written(server: &Server, request: &Request, reporter: &Reporter) -> Result<Vec<String>> {
    let mut captioner = ServerCaptioner::new(Box::new(Script::default()), server.clone());
    let captions = caption::write(&mut captioner, &cat(), request, reporter)?.captions;
    assert!(captions.iter().all(|it| (it.source == Source::Server) == (request.writer == Writer::Server)));
    Ok(captions.into_iter().map(|caption| caption.text).collect())
}

fn failure(reply: Reply) -> (String, usize) {
    let mock = Mock::new(move |_, _| reply.clone());
    let server = Server { timeout_s: 1, ..mock.server.clone() };
    (written(&server, &request(), &Reporter::silent()).unwrap_err().to_string(), mock.requests().len())
}

#[test]
fn it_describes_the_scene_and_then_writes_the_jokes() {
    let lists = [JOKES[..4].join("\n"), JOKES[4..].join("\n")];
    let mock = Mock::new(move |number, _| if number == 0 { saying(&[SCENE]) } else { saying(&[&lists[0], &lists[1]]) });
    let steering = Steering { avoid: "nap".to_owned(), topic: "work".to_owned(), ..Steering::default() };
    assert_eq!(written(&mock.server, &Request { steering, ..request() }, &Reporter::silent()).unwrap(), JOKES[1..5]);
    let [_, second] = mock.requests().try_into().unwrap();
    assert_eq!(
        (&second["model"], &second["n"], &second["messages"][1]["content"]),
        (&json!("comedian"), &json!(2), &json!(SCENE))
    );
    assert!(second["messages"][2]["content"].as_str().unwrap().contains("about: \"work\""));
    assert_eq!(mock.pictures_seen(), 2);
}

#[test]
fn a_server_that_ignores_or_rejects_n_is_asked_again() {
    let rejecting = |number, request: &Value| {
        if request["n"].as_u64() > Some(1) { failing("400 Bad", "one choice only") } else { usual(number, request) }
    };
    for (mock, requests) in [(Mock::new(usual), 9), (Mock::new(rejecting), 10)] {
        assert_eq!(written(&mock.server, &request(), &Reporter::silent()).unwrap().len(), 4);
        assert_eq!(mock.requests().len(), requests);
    }
}

#[test]
fn a_busy_server_is_waited_for_but_not_for_ever() {
    let busy = || failing("429 Slow down\r\nretry-after: 0", "rate limit");
    let mock = Mock::new(move |number, request| if number < 3 { busy() } else { usual(number, request) });
    assert_eq!(written(&mock.server, &request(), &Reporter::silent()).unwrap().len(), 4);
    let (message, requests) = failure(busy());
    assert!(message.contains("too busy") && message.contains("HTTP 429: rate limit") && requests == 5, "{message}");
    assert_eq!(failure(failing("429 Slow down\r\nretry-after: 9999", "quota")).1, 1);
}

#[test]
fn each_failure_names_its_cause_and_a_redirect_is_not_followed() {
    let refusing = json!({ "choices": [{ "message": { "content": null, "refusal": "Not this one" } }] });
    let thinking = json!({ "choices": [{ "message": { "content": "" }, "finish_reason": "length" }] });
    let filtered = json!({ "error": { "code": "content_filter", "message": "No" } });
    for (reply, cause) in [
        (Some(("200 OK", thinking.to_string())), "reasoning off"),
        (Some(("400 Bad", filtered.to_string())), "refused this picture"),
        (failing("400 Bad", "the image is too small"), "refused this picture"),
        (saying(&["Sorry, I can't do that."]), "refused this picture"),
        (None, "timed out after 1 s"),
        (failing("401 No", "bad key"), KEY_VARIABLE),
        (failing("307 Moved\r\nlocation: /v1/chat/completions", ""), "not followed"),
        (Some(("200 OK", "<html>".to_owned())), "OpenAI-compatible"),
        (Some(("200 OK", "{}".to_owned())), "no choices"),
        (Some(("200 OK", " ".repeat(5_000_000))), "over the limit"),
        (Some(("200 OK", refusing.to_string())), "refused this picture: Not this one"),
        (saying(&["I'm sorry, but I can't help with that."]), "refused this picture"),
    ] {
        let (message, requests) = failure(reply);
        assert!(message.contains(cause) && requests == 1, "{message}");
    }
}

#[test]
fn cancelling_does_not_wait_for_a_silent_server() {
    let mock = Mock::new(|_, _| None);
    let reporter = Reporter::listening(|_| false);
    let (own, requests) = (reporter.clone(), mock.requests.clone());
    let client = Client::new(Server { model: Some("any".to_owned()), ..mock.server.clone() });
    let asking =
        std::thread::spawn(move || matches!({ client }.chat(json!({}), &own), Err(Failure::Other(Error::Cancelled))));
    while requests.lock().unwrap().is_empty() {
        std::thread::yield_now();
    }
    reporter.send(Event::Drafts(Vec::new()));
    assert!(asking.join().unwrap());
}

#[test]
fn no_picture_is_sent_unless_the_server_is_to_write_from_it() {
    let mock = Mock::new(usual);
    written(&mock.server, &Request { writer: Writer::Quick, ..request() }, &Reporter::silent()).unwrap();
    assert!(mock.requests().is_empty());
    written(&Server { sends_picture: false, ..mock.server.clone() }, &request(), &Reporter::silent()).unwrap();
    assert!(mock.pictures_seen() == 0 && mock.requests()[0]["messages"][1]["content"] == DESCRIPTION);
}

#[test]
fn a_model_that_cannot_see_writes_from_the_local_description() {
    let mock = Mock::new(|number, request| match request["messages"][0]["content"].is_array() {
        true => failing("500 Oops", "image input is not supported"),
        false => usual(number, request),
    });
    let (reporter, notices) = noting();
    assert_eq!(written(&mock.server, &request(), &reporter).unwrap().len(), 4);
    assert!(notices.lock().unwrap()[0].contains("local model's description") && mock.pictures_seen() == 1);
}

#[test]
fn captions_are_picked_out_of_chatter() {
    let reply = "<think>Hmm\ncats</think>Here you go:\n\n1. \"I can't believe it\".\n- **Caption 2:** 3 cats #Blessed #wow\n3) \"A\" or \"B\"\nEnjoy!\n4. Half a";
    let text = talk::text(&json!({ "message": { "content": reply } })).unwrap();
    let batch = |mode| Batch::usual(mode, 0..4);
    assert_eq!(
        talk::answers(&text, true, &batch(Mode::Humour)),
        ["I can't believe it", "3 cats #Blessed #wow", "\"A\" or \"B\""]
    );
    assert_eq!(talk::answers(&text, true, &batch(Mode::Sarcasm))[1], "#Blessed 3 cats");
    assert_eq!(talk::answers(&text, false, &Batch { opening: "HALF", ..batch(Mode::Humour) }), ["HALF a"]);
    let plain = "Sure! Here are four captions.\nNap time\nLet me know if you want more!";
    assert_eq!(talk::answers(plain, false, &batch(Mode::Humour)), ["Nap time"]);
    let jokes = "I can't help with the dishes, I have paws\nB\nC\nD";
    assert!(talk::text(&json!({ "message": { "content": jokes } })).is_ok());
    for mutant in crate::mutations::mutants(reply.as_bytes()) {
        let all =
            talk::answers(&String::from_utf8_lossy(&mutant), false, &Batch { opening: "3", ..batch(Mode::Sarcasm) });
        assert!(all.iter().all(|answer| !answer.contains('\n') && answer.contains('3')));
    }
}

#[test]
fn an_address_is_completed_and_says_where_pictures_go() {
    let parsed = |typed: &str| typed.parse::<Address>();
    for typed in [" http://localhost:1/ ", "http://LOCALHOST:1/v1/chat/completions"] {
        assert_eq!(parsed(typed).unwrap().as_str(), "http://localhost:1/v1");
    }
    assert!(["localhost:1", "file:///a", "http://me:secret@a.example"].iter().all(|typed| parsed(typed).is_err()));
    let told = |typed| Server::at(parsed(typed).unwrap()).disclosure();
    assert_eq!(told("http://[::1]:9"), "Pictures are sent to [::1]:9, on this computer.");
    assert!(told("http://localhost.example").ends_with("off this computer and unencrypted."));
}
