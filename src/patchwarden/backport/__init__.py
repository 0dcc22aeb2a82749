"""Is this backport really the upstream security fix?"""
