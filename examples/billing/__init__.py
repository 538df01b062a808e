"""An outside app: it records what members buy, and gives each new member a free week."""
