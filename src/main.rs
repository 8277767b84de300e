fn main() -> std::process::ExitCode {
    // After each operation candle's threads spin for longer than our kernels take, on the cores that those need.
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("CANDLE_BARRIER_POOL_SPIN_LIMIT", "500") };
    punchline::run()
}
