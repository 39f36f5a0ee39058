"""All the music theory: turns melodies into the integers that back ends work on."""
