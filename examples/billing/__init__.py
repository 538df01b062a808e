"""An outside app: it keeps plans in step with RevenueCat, and gives each new member a free week."""
