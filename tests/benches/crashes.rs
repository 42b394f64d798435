//! A thousand `kill -9`s. It panics at the first event that is lost or effect that is doubled.

#[tokio::main]
async fn main() {
    let kills = tiller_tests::gauntlet::kill_repeatedly(1000, 1).await;
    println!("| killed after | kills |\n|---|--:|");
    kills.iter().for_each(|(event, count)| println!("| {event} | {count} |"));
    println!(
        "\n{} kills: every session went on, with no event lost and no effect doubled.",
        kills.values().sum::<u32>()
    );
}
