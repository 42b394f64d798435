//! The supervisor alone, for programs whose own `main` cannot serve as one, such as tests.

fn main() -> std::process::ExitCode {
    tiller_sandbox::run_helper_if_asked();
    eprintln!("Tiller starts this program itself, to supervise commands.");
    std::process::ExitCode::from(2)
}
