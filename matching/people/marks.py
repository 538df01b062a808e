from matching.people.identities import mailbox as mailbox
