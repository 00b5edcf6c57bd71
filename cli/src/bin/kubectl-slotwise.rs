//! The same program, under the name that kubectl runs for `kubectl slotwise`.

fn main() -> std::process::ExitCode {
    slotwise::main()
}
