fn main() -> std::process::ExitCode {
    punchline::run()
}
