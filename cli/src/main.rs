fn main() -> std::process::ExitCode {
    slotwise::main()
}
