pub use slotwise_privacy::lines_like_secrets;
