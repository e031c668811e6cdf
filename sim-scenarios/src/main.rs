//! The `mrsim` command.

fn main() -> std::process::ExitCode {
    sim_scenarios::command_line(std::env::args_os()).into()
}
