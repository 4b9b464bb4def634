"""Conversations that release 0.1.0 kept badly. `earlier_release.zip` is its export of the bank that they made."""

SESSIONS = {
    "ordering": [
        ("user", "I run a bakery in Ludlow called Crumb & Co. can you look at why the ordering page is so slow"),
        (
            "assistant",
            "Let me look at the page.\n\nImages should always be compressed before upload. A good rule is to never "
            "load more than 1 MB on a first visit. The header component is in `src/Header.tsx`.\n\n"
            "Which payment provider do you use?",
        ),
        ("user", "Mollie"),
        ("assistant", "Thanks. The order cutoff is set to 14:00 at the moment. Do you want to keep that?"),
        ("user", "no, make it 16:00 from now on"),
        ("assistant", "Done. The checkout button now has a hover state, and the footer uses the brand colour."),
        ("user", "the basket icon must be green and the modal should close on escape"),
    ],
    "family": [
        ("user", "My daughter Elin is allergic to sesame."),
        ("assistant", "Noted. Sesame is one of the fourteen allergens that must be declared on food labels."),
        ("user", "The shop's oven is a Bongard. The flour comes from the Hollins mill."),
    ],
    "vans": [
        ("user", "I deliver to the cafes on Tuesdays."),
        ("assistant", "Good to know."),
    ],
    "more-vans": [
        ("user", "change the banner so it says we deliver to the cafes on Fridays, just to see how it looks"),
        ("assistant", "The banner has been changed."),
    ],
}
