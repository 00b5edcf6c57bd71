fn main() {
    print!("{}", slotwise_tools::field_table::generate())
}
