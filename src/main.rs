fn main() -> std::process::ExitCode {
    // After each operation candle's threads spin for longer than our kernels take, on the cores that those need.
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("CANDLE_BARRIER_POOL_SPIN_LIMIT", "500") };
    // Without this, candle counts the cores for every product, which on Linux means reading /proc/cpuinfo.
    if let (None, Ok(threads)) = (std::env::var_os("RAYON_NUM_THREADS"), std::thread::available_parallelism()) {
        // SAFETY: as above.
        unsafe { std::env::set_var("RAYON_NUM_THREADS", threads.to_string()) };
    }
    punchline::run()
}
